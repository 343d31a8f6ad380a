// From nodes to scalar programs.

#include <future>

#include "planned.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

TEST(PlanLower, ComputesNothingTwice) {
    const Expr a = picture(f32);
    const Expr b = picture(f32);
    EXPECT_THAT(stages_of({(a + b) * (a + b)}), ElementsAre(Has(1, "add.")));
    EXPECT_THAT(stages_of({sum(a), sum(a) + sum(b)}), ElementsAre(Has(2, "= sum")));
}

TEST(PlanLower, ReorderingChannelsTakesNoArithmetic) {
    const Expr rgb = picture(u8, 3);
    EXPECT_THAT(
        stages_of({px::merge({channel(rgb, 2), channel(rgb, 0)})}),
        ElementsAre(HasSubstr("  v0 = load.u8 in0[2]\n  v1 = load.u8 in0[0]\n  out0[0] = v0\n  out0[1] = v1\n")));
}

TEST(PlanLower, OneWindowOrResizeFusesWithWhatIsBeforeAndAfterIt) {
    const Expr x = picture(f32);
    EXPECT_THAT(stages_of({sum(box_blur(x * x, 3) + x)}), ElementsAre(testing::ContainsRegex("mul.*window.*add.*sum")));
    EXPECT_THAT(stages_of({sqrt(resize(x * x, {8, 8}))}), ElementsAre(testing::ContainsRegex("mul.*resize.*sqrt")));
}

TEST(PlanLower, EqualWindowsShareAStageAndOthersDoNot) {
    const Expr a = picture(f32);
    const Expr b = picture(f32);
    EXPECT_THAT(stages_of({gaussian_blur(a, 3) - gaussian_blur(b, 3)}), ElementsAre(HasSubstr("plane1")));
    EXPECT_THAT(stages_of({gaussian_blur(a, 3) - gaussian_blur(b, 3.1)}), SizeIs(2));
    EXPECT_THAT(stages_of({box_blur(box_blur(a, 3), 3)}), SizeIs(2));
    EXPECT_THAT(stages_of({box_blur(a, 3) - box_blur(picture(u8), 3)}), SizeIs(2));
}

TEST(PlanLower, EqualWindowsShareAStageWhereverAndWheneverTheyWereBuilt) {
    const Expr first = gaussian_blur(picture(f32), 1);
    for (int side = 3; side < 99; side += 2) {
        (void)box_blur(picture(), side);
    }
    const Expr second = std::async(std::launch::async, [] { return gaussian_blur(picture(f32), 1); }).get();
    EXPECT_THAT(stages_of({first - second, gaussian_blur(picture(f32), 1)}), SizeIs(1));
}

TEST(PlanLower, ATransposedImageIsCopiedForAnIntegralThatCannotReadIt) {
    const Expr table = integral(picture().transpose());
    EXPECT_THAT(stages_of({table}, for_cpu), SizeIs(1));
    EXPECT_THAT(stages_of({table}, for_gpu), ElementsAre(HasSubstr("transposed"), Not(HasSubstr("transposed"))));
}

}  // namespace
}  // namespace pixfuse::test
