// Filling in a plan's sizes.

#include "planned.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

TEST(PlanBind, JoinsRowsAndImagesThatFollowEachOther) {
    EXPECT_THAT(stages_of({Expr(picture(u8, 1, 2)) + 1}), ElementsAre(HasSubstr("1 x 1 x 2400 pixels, 7200 bytes")));
}

TEST(PlanBind, KeepsImagesThatHaveTheirOwnTotals) {
    EXPECT_THAT(stages_of({sum(picture(u8, 1, 2))}), ElementsAre(HasSubstr("2 x 1 x 1200 pixels")));
}

TEST(PlanBind, KeepsRowsThatHaveGapsOrNeighbours) {
    EXPECT_THAT(stages_of({sum(picture().crop({0, 0, 39, 30}))}), ElementsAre(HasSubstr("1 x 30 x 39 pixels")));
    EXPECT_THAT(stages_of({box_blur(picture(), 3)}), ElementsAre(HasSubstr("1 x 30 x 40 pixels")));
}

}  // namespace
}  // namespace pixfuse::test
