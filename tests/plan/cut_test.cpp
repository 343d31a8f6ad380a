// Cutting very large expressions, so that no stage is too large to compile.

#include "planned.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

Expr sum_of_images(int count) {
    Expr total = picture(f32);
    for (int i = 1; i < count; ++i) {
        total = total + Expr(picture(f32));
    }
    return total;
}

TEST(PlanCut, LeavesAnOrdinaryExpressionWhole) { EXPECT_THAT(stages_of({sum_of_images(30)}), SizeIs(1)); }

TEST(PlanCut, GivesEachStageAbout32ImagesAndReadsEachOnce) {
    const std::vector<std::string> stages = stages_of({sum_of_images(200)});
    int loads = 0;
    for (const std::string& stage : stages) {
        EXPECT_LE(occurrences(stage, "load."), 32);
        loads += occurrences(stage, "load.");
    }
    EXPECT_LE(stages.size(), 8);
    EXPECT_EQ(loads, 200 + stages.size() - 1);
}

TEST(PlanCut, SharesManyResultsAmongAFewStages) {
    const Expr x = picture(f32);
    std::vector<Expr> results(150);
    std::ranges::generate(results, [&] { return x + 1.5; });
    EXPECT_THAT(stages_of(results), SizeIs(AllOf(testing::Ge(3), testing::Le(4))));
}

}  // namespace
}  // namespace pixfuse::test
