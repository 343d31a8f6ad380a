// Shapes at which a back end shares out its work in another way: many items, ragged rows, wide pixels and rotated
// views.

#include "support/contract.hpp"
#include "support/terms/windows.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

PIXFUSE_CONTRACT(Shapes, on_every_device());

std::vector<Term> each_kind_of_total(const Term& x, const Term& mask) {
    return {statistic(Stat::sum, x, mask),   statistic(Stat::std, x, mask),   statistic(Stat::min, x, mask),
            statistic(Stat::min_x, x, mask), statistic(Stat::max_y, x, mask), histogram(x, 7, {0, 5}, mask)};
}

TEST_P(Shapes, EachPixelOfARaggedRowCountsOnce) {
    for (const DType type : {u8, s16, f32}) {
        for (const Placement placement : {Placement{Layout::pitched, 1}, {Layout::aligned}}) {
            for (const int width : {3, 17, 31, 47}) {
                const Term x = noise(type, {150, width}, Values::few, placement);
                EXPECT_TRUE(agree(each_kind_of_total(x, width < 31 ? Term() : x > 1)));
            }
        }
    }
}

TEST_P(Shapes, ManyImagesEachHaveTheirOwnTotals) {
    for (const Shape shape : {Shape{90, 131, 1, 17}, {9, 33, 1, 300}, {2, 19, 1, 1100}}) {
        EXPECT_TRUE(agree(each_kind_of_total(noise(u8, shape, Values::few, {Layout::pitched}), {})));
    }
}

TEST_P(Shapes, PlacesInATransposedImageAreTheFirstInItsOwnRowOrder) {
    for (const DType type : {u8, u16, f32}) {
        const Term x = noise(type, {203, 77, 1, 2}, Values::few, {Layout::transposed});
        EXPECT_TRUE(agree(each_kind_of_total(x, {})));
        EXPECT_TRUE(agree(each_kind_of_total(x, noise(boolean, {203, 77}))));
    }
}

TEST_P(Shapes, AnImageAndItsMaskMayLieDifferentWays) {
    const Term rotated = noise(u8, {131, 90}, Values::few, {Layout::rotated});
    const Term upright = noise(u8, {131, 90}, Values::few);
    for (const auto& [x, mask] : {std::pair{rotated, upright}, {upright, rotated}}) {
        EXPECT_TRUE(
            agree({reduce(x, Reduction::mean, Over::width, mask), reduce(x, Reduction::max, Over::height, mask)}));
    }
}

TEST_P(Shapes, WidePixelsAreStoredWholeAtAnyAlignment) {
    for (const auto& [type, channels] : {std::pair{u8, 3}, {u8, 11}, {u16, 5}, {f32, 9}, {f64, 3}}) {
        const Term x = noise(type, {37, 150, channels}, Values::few, {Layout::planar});
        for (const Placement placement : {Placement{}, {Layout::pitched, 1}, {Layout::mirrored, 2}}) {
            EXPECT_TRUE(agree({x, x + 1}, {{type, placement}, {type, {placement.layout, 3}}}));
            EXPECT_TRUE(agree({x, channel(x, 0), x + 1}, {{type}, {type, placement}, {type, placement}}));
            EXPECT_TRUE(agree({transpose(x)}, {{type, placement}}));
        }
    }
}

TEST_P(Shapes, IntegralsOfSeveralChannelsCrossStripsAndBands) {
    for (const auto& [channels, layout] :
         {std::pair{3, Layout::packed}, {4, Layout::planar}, {7, Layout::transposed}}) {
        const Term x = noise(u8, {31, 1103, channels}, Values::any, {layout});
        EXPECT_TRUE(agree({integral(x, {.dtype = s32}), sqr_integral(x)}, {{s32}, {s64, {layout}}}));
    }
}

TEST_P(Shapes, ATransposedImageServesIntegralsOfAnyBatch) {
    const Term x = noise(u8, {20, 30}, Values::any, {Layout::transposed});
    for (const int batch : {0, 3}) {
        EXPECT_TRUE(agree({integral(x), integral(x + noise(u8, {20, 30, 1, batch}))}));
    }
}

TEST_P(Shapes, BinsTooNarrowForF64AreRefused) {
    const Expr x = row(f64, {1e16}).expr();
    EXPECT_TRUE(refuses([&] { px::histogram(x, 8, {1e16, 1e16 + 4}); }, {"histogram", "too many"}));
    EXPECT_TRUE(give({px::histogram(x, 2, {1e16 - 8, 1e16 + 8})}, {0, 1}));
}

TEST_P(Shapes, AWideWindowTakesManyChannels) {
    const Term x = noise(f32, {25, 40, 13, 2});
    EXPECT_TRUE(agree(moments(x, {5, 17})));
    EXPECT_TRUE(agree({blurred(x, 19), channel(x, 12) + 1}, {{f32, {Layout::reversed_channels}}, {f32}}));
}

TEST_P(Shapes, EachWayToFindABinGivesTheSameOne) {
    const std::vector<std::pair<int, Interval>> ranges{{8, {-2, 2}},       {4, {-8, 8}},      {4, {0, 64}},
                                                       {10, {-1.5, 3.25}}, {300, {0.5, 200}}, {3, {-1e300, 1e300}},
                                                       {2, {1e10, 2e10}}};
    for (const DType type : {boolean, u8, s8, s16, u32, f16, f32}) {
        const Term x = noise(type, {9, 67, 2}, Values::awkward);
        const Term small = noise(type, {9, 67, 2}, Values::few);
        for (const auto& [bins, range] : ranges) {
            EXPECT_TRUE(agree({histogram(x, bins, range), histogram(small, bins, range)}));
        }
    }
}

}  // namespace
}  // namespace pixfuse::test
