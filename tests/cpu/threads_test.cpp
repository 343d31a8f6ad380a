#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <thread>

#include "pixfuse/pixfuse.hpp"

namespace pixfuse::cpu {
namespace {

class CpuThreads : public testing::Test {
protected:
    void TearDown() override { set_num_threads(0); }

    const Stream stream_ = Stream::cpu();
};

/// Magnitudes far apart, so that any change in the order of additions shows.
Image noise(Shape shape) {
    Image image(Stream::cpu(), shape, DType::f32);
    std::minstd_rand random(7);
    std::generate_n(static_cast<float*>(image.view().data), shape.samples(), [&] {
        return std::ldexp(static_cast<float>(random()) - 1e9F, static_cast<int>(random() % 40) - 50);
    });
    return image;
}

std::string bytes_of(const Image& image) {
    std::string bytes(image.shape().samples() * size_of(image.dtype()), 0);
    copy(Stream::cpu(), AnyView::interleaved(bytes.data(), image.dtype(), image.shape()), image);
    return bytes;
}

TEST_F(CpuThreads, ResultsRepeatBitForBitAtAnyThreadCount) {
    for (const Shape shape : {Shape{500, 1301}, Shape{200'000, 2}, Shape{2, 200'000}, Shape{190, 300, 3, 5}}) {
        const Image x = noise(shape);
        const Image bytes = eval(stream_, cast(x, DType::u8));
        const auto [mean, deviation] = mean_std(x, {.mask = channel(x, 0) > 0});
        std::array corners{0, 0, 1000, 150, 1, 1, 1, 1, 0, 100, 2, 150'000, 900, 0, 150'000, 400};
        const Boxes boxes{View(corners.data(), 4, 4).any()};
        const std::vector<Expr> exprs{sum(x),
                                      sum(x, {.regions = boxes}),
                                      histogram(bytes, 10, {0, 256}, {.regions = boxes}),
                                      sqr_sum(transpose(x)),
                                      mean,
                                      deviation,
                                      min_max_loc(bytes).max_loc.y,
                                      reduce(x, Reduction::sum, Over::height),
                                      reduce(x, Reduction::sum, Over::width),
                                      reduce(bytes, Reduction::sum, Over::height),
                                      reduce(bytes, Reduction::min, Over::width),
                                      histogram(x, 1000, {-1, 1}),
                                      integral(x),
                                      sqr_integral(bytes)};
        set_num_threads(1);
        const std::vector<Image> expected = eval_all(stream_, exprs);
        for (const int threads : {2, 3, 16}) {
            set_num_threads(threads);
            const std::vector<Image> got = eval_all(stream_, exprs);
            for (std::size_t i = 0; i < exprs.size(); ++i) {
                EXPECT_TRUE(bytes_of(got[i]) == bytes_of(expected[i]))
                    << "result " << i << " of " << shape.height << " x " << shape.width << " on " << threads;
            }
        }
    }
}

TEST_F(CpuThreads, TheLimitIsReportedAndZeroRestoresIt) {
    const int cores = cpu_info().threads;
    set_num_threads(1);
    EXPECT_EQ(cpu_info().threads, 1);
    EXPECT_THROW(set_num_threads(-1), InvalidArgument);
    EXPECT_EQ(cpu_info().threads, 1);
    set_num_threads(0);
    EXPECT_EQ(cpu_info().threads, cores);
}

TEST_F(CpuThreads, CallersShareThePool) {
    set_num_threads(4);
    std::vector<std::jthread> callers;
    for (int value = 1; value <= 6; ++value) {
        callers.emplace_back([&, value] {
            const Image image(stream_, {1024, 1024}, DType::u8);
            eval_into(stream_, image, value);
            for (int i = 0; i < 30; ++i) {
                EXPECT_EQ(eval(stream_, sum(image)).value(), 1024.0 * 1024 * value);
            }
        });
    }
}

TEST_F(CpuThreads, AForkedChildWorksOnOneThread) {
    set_num_threads(4);
    const Image image(stream_, {2048, 2048}, DType::u8);
    eval_into(stream_, image, 2);
    ASSERT_EQ(eval(stream_, sum(image)).value(), 8388608);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(eval(stream_, sqr_sum(image)).value() == 16777216 && cpu_info().threads == 1 ? 0 : 1);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(cpu_info().threads, 4);
}

}  // namespace
}  // namespace pixfuse::cpu
