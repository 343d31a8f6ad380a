// Replacing costly functions of a byte with tables, and pruning what that leaves unused.

#include "planned.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

TEST(PlanTabulate, ReplacesOnlyCostlyFunctionsOfOneByte) {
    const Expr x = picture();
    EXPECT_THAT(stages_of({log(x)}), ElementsAre(HasSubstr("lookup.f32")));
    for (const Expr& expr : {x + 1, log(picture(u16)), log(x + Expr(picture()))}) {
        EXPECT_THAT(stages_of({expr}), ElementsAre(Not(HasSubstr("table"))));
    }
}

TEST(PlanTabulate, ChannelsShareATable) {
    EXPECT_THAT(stages_of({sum(log(picture(u8, 3)))}), ElementsAre(AllOf(Has(1, " table "), Has(3, "lookup."))));
}

TEST(PlanTabulate, TheBackEndSaysWhatIsWorthATableAndWhatItMayRead) {
    const Expr x = picture();
    EXPECT_THAT(stages_of({sqrt(x)}, for_cpu).back(), Not(HasSubstr("table")));
    EXPECT_THAT(stages_of({sqrt(x)}, for_gpu).back(), HasSubstr("table"));
    EXPECT_THAT(stages_of({log(x - sum(x))}, for_cpu).back(), HasSubstr("table"));
    EXPECT_THAT(stages_of({log(x - sum(x))}, for_gpu).back(), Not(HasSubstr("table")));
}

TEST(PlanTabulate, AHistogramCountsBytesAndBinsThemAfterwards) {
    EXPECT_THAT(stages_of({histogram(picture(), 10, {0, 255})}).back(),
                AllOf(HasSubstr("histogram table 0 at v0"), Not(HasSubstr("lookup."))));
}

TEST(PlanPrune, DropsWhatATableReplacedAndRenumbersTheRest) {
    EXPECT_THAT(
        stages_of({log(picture())}),
        ElementsAre(testing::EndsWith("pixel:\n  v0 = load.u8 in0[0]\n  v1 = lookup.f32 0 v0\n  out0[0] = v1\n")));
}

}  // namespace
}  // namespace pixfuse::test
