// Which stage computes what.

#include "planned.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

TEST(PlanSchedule, StoresAndTotalsOfTheSamePixelsShareAStage) {
    const Expr x = picture(f32);
    EXPECT_THAT(stages_of(all_of(sqrt(x), sum(x), min_max(x))),
                ElementsAre(AllOf(HasSubstr("sqrt."), HasSubstr("= sum"), HasSubstr("= min"), HasSubstr("= max"))));
    EXPECT_THAT(stages_of({sum(x), sum(crop(x, {0, 0, 5, 5}))}), SizeIs(2));
}

TEST(PlanSchedule, ArithmeticOnTotalsRunsInTheirStage) {
    const Expr x = picture(f32);
    EXPECT_THAT(stages_of({sqrt(sum(x) / sum(x * x))}), ElementsAre(testing::ContainsRegex("for each image:.*sqrt")));
}

TEST(PlanSchedule, ATotalThatFeedsPixelsComesFirstAndIsReadAsAUniform) {
    const Expr x = picture(f32);
    EXPECT_THAT(stages_of({x - sum(x)}), ElementsAre(HasSubstr("= sum"), HasSubstr("f64 x 1, uniform")));
}

TEST(PlanSchedule, AHistogramIsClearedAndThenCounted) {
    EXPECT_THAT(stages_of({histogram(picture(), 256, {0, 256})}),
                ElementsAre(HasSubstr("constant.s64 0x0"), HasSubstr("histogram")));
}

TEST(PlanSchedule, RowsColumnsAndIntegralsHaveStagesOfTheirOwn) {
    const Expr x = picture();
    EXPECT_THAT(stages_of({sum(x), reduce(x, Reduction::sum, Over::width), reduce(x, Reduction::max, Over::width),
                           reduce(x, Reduction::sum, Over::height), integral(x), sqr_integral(x)}),
                testing::UnorderedElementsAre(HasSubstr("for each image"), HasSubstr("for each row"),
                                              HasSubstr("for each column"), Has(2, "integral")));
}

}  // namespace
}  // namespace pixfuse::test
