// Cutting a long window of many channels into stages whose results fit the registers.

#include "planned.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

TEST(PlanSplit, TakesFourChannelsAtATimeWhereRegistersAreFew) {
    const Expr blurred = gaussian_blur(picture(f64, 14), 3);
    EXPECT_THAT(stages_of({blurred}, for_cpu), SizeIs(1));
    EXPECT_THAT(stages_of({blurred}, for_gpu),
                testing::UnorderedElementsAre(Has(4, "load."), Has(4, "load."), Has(4, "load."), Has(2, "load.")));
}

TEST(PlanSplit, LeavesShortWindowsFewChannelsAndTotalsWhole) {
    for (const Expr& expr : std::vector<Expr>{gaussian_blur(picture(f64, 14), 1), gaussian_blur(picture(f64, 4), 3),
                                              sum(gaussian_blur(picture(f64, 14), 3))}) {
        EXPECT_THAT(stages_of({expr}, for_gpu), SizeIs(1));
    }
}

}  // namespace
}  // namespace pixfuse::test
