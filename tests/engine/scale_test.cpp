// Large images, threads and forks.

#include <cstdlib>

#include "support/contract.hpp"
#include "support/process.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

class Huge : public Contract {
protected:
    static constexpr std::int64_t side = 46342;
    static constexpr std::int64_t last = side - 1;

    /// More than 2^31 pixels of 1, the last of them 9.
    Image ones() {
        Image image = filled(u8, {side, side}, 1);
        fill(image, {last, last, 1, 1}, 9);
        return image;
    }
};

INSTANTIATE_TEST_SUITE_P(, Huge, testing::ValuesIn(on_every_device()), testing::PrintToStringParamName());
PIXFUSE_CONTRACT(FourK, on_every_target());
PIXFUSE_CONTRACT(Threads, on_every_device());

TEST_P(Huge, ResizeReachesTheLastRows) {
    const Image x = filled(u8, {27000, 27000, 3}, 10);
    fill(x, {0, 26600, 27000, 400}, 200);
    std::vector<Sample> want(std::size_t{99} * 300, 10);
    want.resize(std::size_t{100} * 300, 200);
    EXPECT_TRUE(give({resize(x, {100, 100}, {Filter::nearest})}, want));
}

TEST_P(Huge, StatisticsRowsColumnsAndHistogram) {
    const Image x = ones();
    EXPECT_TRUE(
        give(all_of(min_max_loc(x), count_nonzero(x), sum(x)), {1, 9, 0, 0, last, last, 2147580964.0, 2147580972.0}));
    EXPECT_TRUE(give({sum(x.crop({1, 0, last, side}))}, {last * side + 8}));
    EXPECT_TRUE(give({px::histogram(x, 2, {0, 16})}, {side * side - 1, 1}));
    std::vector<Sample> lines(side, side);
    lines.back() = side + 8;
    EXPECT_TRUE(give({px::reduce(x, Reduction::sum, Over::width)}, lines));
    EXPECT_TRUE(give({px::reduce(x, Reduction::sum, Over::height)}, lines));
}

TEST_P(Huge, NormalizeInPlaceAndTranspose) {
    const Image x = ones();
    fill(x, {5, last, 1, 1}, 5);
    eval_into(stream, x, normalize(x, {2, 4}));
    const Image transposed = eval(stream, px::transpose(x));
    EXPECT_TRUE(give({sum(transposed)}, {2 * side * side + 3}));
    EXPECT_TRUE(give({transposed.crop({last, 4, 1, 2}), transposed.crop({last, last - 1, 1, 2})}, {2, 3, 2, 4}));
}

TEST_P(Huge, Integral) {
    if (!on_gpu() && std::getenv("PIXFUSE_TEST_ALL") == nullptr) {
        GTEST_SKIP() << "needs 11 GB of memory: set PIXFUSE_TEST_ALL=1";
    }
    const Image table = eval(stream, px::integral(ones(), {u32, true}));
    EXPECT_TRUE(give({table.crop({last, last, 2, 2})}, {last * last, last * side, last * side, side * side + 8}));
}

TEST_P(FourK, MaskedNormsAndPixelsMatchPlainLoops) {
    const Shape shape{2160, 3840};
    const std::array images{random_image(u8, shape), random_image(u8, shape), random_image(u8, shape)};
    const std::array host{images[0].to(Stream::cpu()), images[1].to(Stream::cpu()), images[2].to(Stream::cpu())};
    const auto pixels = [](const Image& image) { return image.view<const std::uint8_t>(); };
    for (const Box box : {Box{0, 0, 3840, 2160}, Box{3, 1, 3835, 2158}}) {
        const Image a = images[0].crop(box);
        const Image b = images[1].crop(box);
        const NormDiffOptions options{.mask = images[2].crop(box) & 1};
        const Image stored = eval(stream, absdiff(a, b)).to(Stream::cpu());
        const std::array views{pixels(host[0]).crop(box), pixels(host[1]).crop(box), pixels(host[2]).crop(box),
                               pixels(stored)};
        std::int64_t largest = 0;
        std::int64_t l1 = 0;
        std::int64_t squares = 0;
        std::int64_t wrong = 0;
        for_each_index(a.shape(), [&](Index at) {
            const int difference = std::abs(views[0](at.y, at.x) - views[1](at.y, at.x));
            const std::int64_t selected = difference * (views[2](at.y, at.x) & 1);
            largest = std::max(largest, selected);
            l1 += selected;
            squares += selected * selected;
            wrong += views[3](at.y, at.x) != difference ? 1 : 0;
        });
        EXPECT_EQ(wrong, 0);
        EXPECT_TRUE(give({px::norm_diff(a, b, Norm::inf, options), px::norm_diff(a, b, Norm::l1, options),
                          px::norm_diff(a, b, Norm::l2, options)},
                         {largest, l1, std::sqrt(static_cast<double>(squares))}));
    }
}

bool sums_stay_right(const Stream& stream, std::int64_t side, int value, int repeats) {
    const Image image(stream, {side, side}, u8);
    eval_into(stream, image, value);
    bool right = true;
    for (int i = 0; i < repeats; ++i) {
        right &= eval(stream, sum(image)).value() == static_cast<double>(side * side * value);
    }
    return right;
}

TEST_P(Threads, StartTogetherInAFreshProcess) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto work = [](int t) { return sums_stay_right(on_gpu() ? Stream::cuda() : Stream::cpu(), 64, t + 1, 500); };
    EXPECT_EXIT(std::exit(failures_on_threads(work)), testing::ExitedWithCode(0), "");
}

TEST_P(Threads, ShareOneStream) {
    EXPECT_EQ(failures_on_threads([&](int t) { return sums_stay_right(stream, 700 + t, t + 1, 50); }), 0);
}

TEST_P(Threads, ShareOneExpression) {
    const Term x = noise(u8, {200, 300});
    const std::vector terms{statistic(Stat::abs_sum, x - statistic(Stat::max, x)), histogram(x, 256, {0, 256})};
    const auto work = [&](int) {
        const Stream own = on_gpu() ? Stream::cuda() : Stream::cpu();
        own.wait_for(stream);
        std::string faults;
        for (int i = 0; i < 20; ++i) {
            faults += check(own, terms);
        }
        return faults.empty();
    };
    EXPECT_EQ(failures_on_threads(work), 0);
}

TEST_P(Threads, AForkedChildKeepsWorkingOnTheCpu) {
    ASSERT_TRUE(sums_stay_right(stream, 2048, 1, 1));
    const auto work = [] {
        return sums_stay_right(Stream::cpu(), 1024, 2, 3) && sums_stay_right(Stream::cpu(), 2048, 2, 3);
    };
    EXPECT_TRUE(holds_in_a_child([&] { return work() && holds_in_a_child(work); }));
    EXPECT_TRUE(sums_stay_right(stream, 2048, 1, 1));
}

}  // namespace
}  // namespace pixfuse::test
