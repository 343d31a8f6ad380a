// Filters at the sizes where their code changes its ways. tests/python compares them with OpenCV and SciPy.

#include "support/terms/filters.hpp"
#include <algorithm>

#include "support/contract.hpp"
#include "support/random.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

class Filters : public Contract {};

INSTANTIATE_TEST_SUITE_P(, Filters, testing::ValuesIn(on_every_target()), testing::PrintToStringParamName());

TEST_P(Filters, TakeEachBorderAtEveryWidth) {
    for (const Border border : all_borders) {
        for (int width = 1; width < 150; width += 1 + width / 40) {
            const Term x = input(stream, random.array(u8, {1 + width % 11, width, border == Border::edge ? 3 : 1}));
            const Term chain = sobel(neighbor(x, 2, -2, {border}), {border})[0];
            ASSERT_TRUE(no_faults(check(stream, {chain, statistic(Stat::abs_sum, chain)})));
        }
    }
}

/// A network that finds the median of every window of 0 and 1 finds that of any numbers. With its columns sorted first,
/// only the number of ones in each column matters, so this draws each of the 6^5 counts many times.
TEST_P(Filters, FindTheMedianOfZerosAndOnes) {
    Array bits(u8, {200, 1000});
    std::vector<int> shares(bits.shape.width);
    for_each_index(bits.shape, [&](Index at) {
        shares[at.x] = at.y % 5 == 0 ? random.between(0, 5) : shares[at.x];
        bits.samples.emplace_back((at.y + at.x) % 5 < shares[at.x] ? 1 : 0);
    });
    const Term x = input(stream, bits);
    EXPECT_TRUE(no_faults(check(stream, {median_blur(x, 3, {Border::edge}), median_blur(x, 5, {Border::edge})})));
}

TEST_P(Filters, ErodeByRectanglesOfEverySide) {
    for (int side = 1; side <= max_window_side; side += 1 + side / (on_gpu() ? 1 : 8)) {
        const Term x = input(stream, random.array(u16, {300, 9}));
        ASSERT_TRUE(no_faults(check(stream, {erode(x, {side, 1})})));
        ASSERT_TRUE(no_faults(check(stream, {dilate(transpose(x), {2, side})})));
    }
}

TEST_P(Filters, TakeHundredsOfTaps) {
    const Term x = noise(u8, {9, 300});
    Matrix kernel(17, 19, std::vector<double>(std::size_t{17} * 19));
    std::ranges::generate(kernel.values, [&] { return random.between(0, 7); });
    EXPECT_TRUE(agree({filter2d(x, kernel, {Border::symmetric}), erode(x, kernel)}));
}

TEST_P(Filters, SpoilOnlyTheWindowsThatHoldANan) {
    Array values = random.array(f32, {20, 70});
    values[{0, 69}] = values[{9, 31}] = std::nanl("");
    const Term x = input(stream, values);
    for (const int side : {3, 5, 7}) {
        EXPECT_TRUE(no_faults(check(stream, {median_blur(x, side, {Border::reflect}), dilate(x, 3 * side)})));
    }
}

TEST_P(Filters, DemosaicEachPatternAtOddSizes) {
    for (int pattern = 0; pattern < 4; ++pattern) {
        for (const Shape shape : {Shape{3, 3}, Shape{4, 17}, Shape{37, 130}, Shape{70, 1025}}) {
            const Term raw = input(stream, random.array(pattern < 2 ? u8 : u16, shape));
            EXPECT_TRUE(no_faults(check(stream, {demosaic(raw, static_cast<BayerPattern>(pattern))})));
        }
    }
}

}  // namespace
}  // namespace pixfuse::test
