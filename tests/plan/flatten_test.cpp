// Taking interleaved channels as the pixels of one wider channel.

#include "planned.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

TEST(PlanFlatten, JoinsChannelsThatNothingTellsApart) {
    const Expr rgb = picture(u8, 3);
    EXPECT_THAT(stages_of({rgb + 1}), ElementsAre(AllOf(HasSubstr("1 x 1 x 3600 pixels"), Has(1, "add."))));
    EXPECT_THAT(stages_of({norm(rgb, Norm::l1)}), ElementsAre(HasSubstr("in0: u8 x 1")));
}

TEST(PlanFlatten, KeepsChannelsThatDiffer) {
    const Expr rgb = picture(u8, 3);
    for (const Expr& expr : std::vector<Expr>{sum(rgb), rgb * px::merge({1, 2, 3}), rgb * Expr(picture()),
                                              flip(rgb, Flip::horizontal) + 1}) {
        EXPECT_THAT(stages_of({expr}), ElementsAre(HasSubstr("in0: u8 x 3")));
    }
}

}  // namespace
}  // namespace pixfuse::test
