// What a long run must give back on a GPU: memory and loaded kernels.

#include <algorithm>

#include "cuda/jit/jit.hpp"
#include "support/contract.hpp"
#include "support/driver.hpp"
#include "support/process.hpp"
#include "support/workload.hpp"

namespace pixfuse::test {
namespace {

PIXFUSE_CONTRACT(GpuSoak, on_the_gpu());

TEST_P(GpuSoak, RunningOutOfMemoryIsAnErrorFromWhichCallsRecover) {
    if (test_scale() == 1) {
        GTEST_SKIP() << "takes all of the GPU's memory: set PIXFUSE_TEST_SCALE=2, and run it alone";
    }
    const Scene scene = draw_scene(stream, random);
    ASSERT_TRUE(measures_right(stream, scene));
    std::vector<Image> hoard;
    std::int64_t taken = 0;
    exhaust(4096 * mebibyte, mebibyte, [&](std::int64_t bytes) {
        try {
            hoard.emplace_back(stream, Shape{bytes / 4096, 4096}, DType::u8);
            taken += bytes;
            return true;
        } catch (const OutOfMemory&) {
            return false;
        }
    });
    ASSERT_FALSE(hoard.empty());
    EXPECT_THROW(eval(stream, integral(hoard.front())), OutOfMemory);

    // The blocks are released behind work that is still to run, and are needed at once, in one piece.
    delay(stream);
    hoard.clear();
    const Image large(stream, {taken / 4 * 3 / mebibyte, mebibyte}, DType::u8);
    const Image corner = large.crop({0, large.height() - 4, 64, 4});
    eval_into(stream, corner, 1);
    const auto [expr, value] = formula(corner, 77);
    EXPECT_TRUE(give({sum(expr)}, {256 * value}));
    EXPECT_TRUE(measures_right(stream, scene));
}

TEST_P(GpuSoak, AResultDoesNotKeepTheSpareMemoryOfItsStream) {
    const std::int64_t before = pool_bytes().used;
    std::vector<Statistic> results(20);
    std::ranges::generate(results, [] {
        const Stream own = Stream::cuda();
        const Image frame(own, {2048, 2048}, DType::u8);
        eval_into(own, frame, 2);
        return eval(own, sum(frame));
    });
    EXPECT_LT(pool_bytes().used - before, mebibyte);
    for (const Statistic& result : results) {
        EXPECT_EQ(result.value(), 8388608);
    }
}

TEST_P(GpuSoak, AKernelIsUnloadedOnlyWhenNoPlanStreamOrGraphNeedsIt) {
    const Image ones = filled(DType::u8, {4, 64}, 1);
    const Image out(stream, {4, 64}, DType::f32);
    // Each use of a new formula loads a kernel, which is when others are unloaded.
    int next = 1 << 19;
    const auto run_new = [&](const Stream& on) {
        const auto [expr, value] = formula(ones, next++);
        eval_into(on, out, expr);
        return value;
    };
    const auto forget_plans = [&] {
        for (int i = 0; i < 1100; ++i) {
            (void)workspace_bytes_all(stream, all_of(formula(ones, next++).first));
        }
    };
    const auto holds = [&](double value) {
        return differences(read_back(out), array_of(DType::f32, out.shape(), {value})).empty();
    };

    double captured = 0;
    const CapturedGraph graph(stream, [&] { captured = run_new(stream); });
    forget_plans();
    (void)run_new(stream);
    const std::size_t fewest = cuda::Modules::count();
    for (int i = 0; i < 3; ++i) {
        const Stream brief = Stream::cuda();
        EXPECT_TRUE(holds(run_new(brief)));
    }
    EXPECT_EQ(cuda::Modules::count(), fewest + 3);
    // An image keeps the stream that last used it.
    (void)ones.view(stream);
    (void)out.view(stream);
    forget_plans();
    (void)pool_bytes();

    // Those three are unloaded here, which must not spoil a capture.
    double cold = 0;
    const CapturedGraph later(stream, [&] { cold = run_new(stream); });
    EXPECT_EQ(cuda::Modules::count(), fewest + 1);
    later.replay(stream);
    EXPECT_TRUE(holds(cold));
    graph.replay(stream);
    EXPECT_TRUE(holds(captured));

    double in_flight = 0;
    {
        const Stream brief = Stream::cuda();
        const auto [expr, value] = formula(ones, next++);
        compile_all(brief, all_of(expr));
        for (int i = 0; i < 20; ++i) {
            delay(brief);
        }
        eval_into(brief, out, expr);
        in_flight = value;
        (void)ones.view(stream);
        (void)out.view(stream);
    }
    forget_plans();
    compile_all(stream, all_of(formula(ones, next++).first));
    EXPECT_TRUE(holds(in_flight));
}

}  // namespace
}  // namespace pixfuse::test
