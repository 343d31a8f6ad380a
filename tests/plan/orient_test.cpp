// Running a stage transposed where that follows its memory.

#include "planned.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

TEST(PlanOrient, AStageOfOnlyTransposedImagesRunsAlongTheirRows) {
    EXPECT_THAT(stages_of({sum(picture().transpose())}), ElementsAre(HasSubstr("in0: u8 x 1, packed")));
    EXPECT_THAT(stages_of({picture().transpose()}, for_cpu, {picture().transpose()}),
                ElementsAre(Not(HasSubstr("transposed"))));
}

TEST(PlanOrient, LoadsAreTransposedRatherThanStores) {
    const Expr tall = AnyView::interleaved(picture().data, u8, {40, 30});
    EXPECT_THAT(stages_of({tall}, for_cpu, {picture().transpose()}),
                ElementsAre(AllOf(HasSubstr("in0: u8 x 1, transposed"), HasSubstr("out0: u8 x 1, packed"))));
}

TEST(PlanOrient, TheRowsOfATransposedImageAreColumns) {
    EXPECT_THAT(stages_of({reduce(picture().transpose(), Reduction::sum, Over::width)}),
                ElementsAre(AllOf(HasSubstr("1 x 30 x 40 pixels"), HasSubstr("for each column"))));
}

TEST(PlanOrient, PlacesAreFoundTransposedOnlyByABackEndThatCan) {
    const std::vector<Expr> places = all_of(min_max_loc(picture().transpose()));
    EXPECT_THAT(stages_of(places, for_cpu), ElementsAre(HasSubstr("in0: u8 x 1, transposed")));
    EXPECT_THAT(stages_of(places, for_gpu), ElementsAre(HasSubstr("in0: u8 x 1, packed")));
}

TEST(PlanOrient, WithoutTilesMixedLayoutsAreProjectedAsColumns) {
    const Expr square = picture().crop({0, 0, 30, 30});
    const Expr rows = reduce(square + transpose(square), Reduction::sum, Over::width);
    EXPECT_THAT(stages_of({rows}, for_cpu), ElementsAre(HasSubstr("for each row")));
    EXPECT_THAT(stages_of({rows}, for_gpu), ElementsAre(HasSubstr("for each column")));
}

}  // namespace
}  // namespace pixfuse::test
