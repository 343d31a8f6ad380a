// Which filters become phases of a stencil, and which get a stage of their own.

#include "planned.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

TEST(PlanPhases, ChainSmallFiltersWithTheWorkBeforeAndAfter) {
    const auto [dx, dy] = sobel(gaussian_blur(gray(picture(u8, 3)), 0, {.window = 5, .like = Like::opencv}));
    const Expr strength = hypot(dx, dy);
    for (const ir::Capabilities* backend : {&for_cpu, &for_gpu}) {
        EXPECT_THAT(stages_of({count_nonzero(strength > 100)}, *backend), ElementsAre(Has(3, "load.")));
        // The first stage clears the bins.
        EXPECT_THAT(stages_of({histogram(strength, 64, {0, 256})}, *backend),
                    ElementsAre(Has(0, "load."), Has(3, "load.")));
        EXPECT_THAT(stages_of({closing(opening(strength > 100, 3), 3)}, *backend), SizeIs(1));
    }
}

TEST(PlanPhases, ComputeWhatManyTapsReadOnce) {
    const Expr x = exp(picture(f32));
    EXPECT_THAT(stages_of({neighbor(x, -1, 0) + neighbor(x, 1, 0) + neighbor(x, 0, 2) + x}),
                ElementsAre(AllOf(Has(1, "load."), Has(1, "exp."))));
}

TEST(PlanPhases, ReachAsFarAsTheBackEndDoes) {
    const Expr far = neighbor(picture(), 0, 20) + 1;
    EXPECT_THAT(stages_of({far}, for_cpu), ElementsAre(HasSubstr("tap.")));
    EXPECT_THAT(stages_of({far}, for_gpu), ElementsAre(Not(HasSubstr("tap."))));
}

TEST(PlanPhases, DoNotMixWrappingWithOtherBorders) {
    const Expr wrapped = neighbor(picture(), 1, 1, {Border::wrap});
    EXPECT_THAT(stages_of({neighbor(wrapped, 1, 1, {Border::wrap})}), SizeIs(1));
    EXPECT_THAT(stages_of({neighbor(wrapped, 1, 1, {Border::edge})}), SizeIs(2));
}

TEST(PlanPhases, StoreASubsampledResultWithNoTemporary) {
    EXPECT_THAT(stages_of({pyr_down(picture(u8, 3))}, for_gpu), SizeIs(1));
    EXPECT_THAT(stages_of(to_yuv(picture(u8, 3), YuvFormat::nv12, YuvMatrix::bt709, YuvRange::limited), for_gpu),
                SizeIs(1));
}

TEST(PlanPhases, AreTheSameForNewWeights) {
    const Expr x = picture();
    EXPECT_EQ(key_of(filter2d(x, {{1, 2}, {3, 4}})), key_of(filter2d(x, {{0, 1}, {-1, 0.5}})));
    EXPECT_NE(key_of(filter2d(x, {{1, 2}, {3, 4}})), key_of(filter2d(x, {{1, 2}, {3, 4}}, {Border::edge})));
}

}  // namespace
}  // namespace pixfuse::test
