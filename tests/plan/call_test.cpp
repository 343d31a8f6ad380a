// The walk that starts every call: which images are the same, and what a plan's key holds.

#include "planned.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

TEST(PlanCall, ReadsAnImageOnceHoweverOftenItIsNamed) {
    const AnyView x = picture();
    EXPECT_THAT(stages_of({Expr(x) + Expr(x)}), ElementsAre(Has(1, "load.")));
    EXPECT_THAT(stages_of({Expr(x) + Expr(picture())}), ElementsAre(Has(2, "load.")));
}

TEST(PlanCall, SizesPointersAndNumbersAreNotInTheKey) {
    const Expr small = picture(f32).crop({0, 0, 20, 10});
    EXPECT_EQ(key_of(Expr(picture(f32)) * 2.5), key_of(small * 7.25));
    EXPECT_EQ(key_of(gaussian_blur(picture(), 1.0)), key_of(gaussian_blur(picture(), 1.1)));
    EXPECT_EQ(key_of(box_blur(picture(), 17)), key_of(box_blur(picture(), 29)));
    EXPECT_EQ(key_of(resize(picture(), {5, 6})), key_of(resize(picture(), {50, 70})));
}

TEST(PlanCall, DtypesLayoutsAndSharedImagesAre) {
    const Expr x = picture();
    EXPECT_NE(key_of(sum(x)), key_of(sum(picture(u16))));
    EXPECT_NE(key_of(sum(x)), key_of(sum(picture().transpose())));
    EXPECT_NE(key_of(x + x), key_of(x + Expr(picture())));
    EXPECT_NE(key_of(box_blur(x, 3)), key_of(box_blur(x, 5)));
    EXPECT_NE(key_of(box_blur(x, 17) + box_blur(x, 17)), key_of(box_blur(x, 17) + box_blur(x, 19)));
}

}  // namespace
}  // namespace pixfuse::test
