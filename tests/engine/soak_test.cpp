// Long use: many threads, many calls, and memory that runs out. PIXFUSE_TEST_SCALE=50 makes a million calls.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "core/sanitizer.hpp"
#include "cuda/jit.hpp"
#include "support/contract.hpp"
#include "support/driver.hpp"
#include "support/process.hpp"
#include "support/workload.hpp"

namespace pixfuse::test {
namespace {

class Soak : public Contract {
protected:
    static Stream new_stream() { return on_gpu() ? Stream::cuda() : Stream::cpu(); }

    struct Footprint {
        std::int64_t heap = 0;
        std::int64_t resident = 0;
        PoolBytes device;
        std::size_t modules = 0;
    };

    /// First it replaces the blocks that the stream keeps, whose sizes are those of the latest calls, with tiny ones.
    [[nodiscard]] Footprint footprint() const {
        std::vector<Image> tiny(64);
        std::ranges::generate(tiny, [&] { return Image(stream, {1, 1}, DType::u8); });
        tiny.clear();
        const PoolBytes device = on_gpu() ? pool_bytes() : PoolBytes();
        return {heap_bytes(), resident_bytes(), device, cuda::Modules::count()};
    }

    void expect_no_growth_since(const Footprint& before, std::int64_t heap_slack) const {
        const Footprint now = footprint();
        fmt::print("Growth in bytes: heap {}, resident {}, device {} ({} reserved); modules {}\n",
                   now.heap - before.heap, now.resident - before.resident, now.device.used - before.device.used,
                   now.device.reserved - before.device.reserved, static_cast<int>(now.modules - before.modules));
        // The driver's own tables grow a little.
        EXPECT_LE(now.heap - before.heap, heap_slack + (on_gpu() ? 4 * mebibyte : 0));
        EXPECT_TRUE(address_sanitizer || now.resident - before.resident <= 32 * mebibyte);
        EXPECT_LE(now.device.used - before.device.used, 0);
        EXPECT_LE(now.device.reserved - before.device.reserved, 64 * mebibyte);
        EXPECT_LE(now.modules, before.modules);
    }

    /// Whether `round` is right on each thread, every time.
    static bool holds_on_threads(const std::function<bool(int, Random&)>& round) {
        return 0 == failures_on_threads([&](int thread) {
                   Random own(thread);
                   bool right = true;
                   for (int i = 0; i < 20 + 5 * test_scale(); ++i) {
                       right &= round(thread, own);
                   }
                   return right;
               });
    }
};

INSTANTIATE_TEST_SUITE_P(, Soak, testing::ValuesIn(on_every_device()), testing::PrintToStringParamName());

TEST_P(Soak, ThreadsOnTheirOwnStreams) {
    std::vector<Stream> streams;
    std::generate_n(std::back_inserter(streams), thread_count, new_stream);
    EXPECT_TRUE(holds_on_threads([&](int thread, Random& own) { return round_is_right(streams[thread], own); }));
}

TEST_P(Soak, ThreadsOnSharedStreams) {
    const std::array streams{stream, stream, on_gpu() ? Stream::wrap(nullptr) : stream};
    EXPECT_TRUE(holds_on_threads([&](int, Random& own) { return round_is_right(own.pick(streams), own); }));
}

TEST_P(Soak, ThreadsReadAndReleaseEachOthersImages) {
    std::vector<Stream> streams;
    std::generate_n(std::back_inserter(streams), thread_count, new_stream);
    std::mutex mutex;
    Scene latest = draw_scene(stream, random);
    EXPECT_TRUE(holds_on_threads([&](int thread, Random& own) {
        const Scene made = draw_scene(streams[thread], own);
        std::unique_lock lock(mutex);
        const Scene taken = own.one_in(2) ? std::exchange(latest, made) : latest;
        lock.unlock();
        return measures_right(streams[thread], taken);
    }));
}

TEST_P(Soak, CallsOfEverChangingSizesKeepMemoryFlat) {
    const auto wrong_in = [&](int rounds) {
        int wrong = 0;
        for (int i = 0; i < rounds; ++i) {
            wrong += round_is_right(stream, random) ? 0 : 1;
        }
        return wrong;
    };
    // Until every kernel has been compiled, and every thread has seen the largest size.
    for (int side = 16; side <= largest_side; ++side) {
        ASSERT_TRUE(measures_right(stream, draw_scene(stream, random, side)));
    }
    ASSERT_EQ(wrong_in(500), 0);
    const Footprint before = footprint();
    EXPECT_EQ(wrong_in(20'000 * test_scale() / calls_in_a_round), 0);
    expect_no_growth_since(before, 64 * 1024 + mebibyte * (cpu_info().threads > 2 ? cpu_info().threads : 0));
}

TEST_P(Soak, EverNewStructuresKeepMemoryFlat) {
    const Image ones = filled(DType::u8, {4, 64}, 1);
    int next = 0;
    const auto use = [&](int count) {
        for (const int end = next + count; next < end; ++next) {
            const auto [expr, value] = formula(ones, next);
            // A GPU compiles each that it runs, so there they are only planned.
            ASSERT_TRUE(on_gpu() ? workspace_bytes_all(stream, all_of(expr)) == 0 : give({sum(expr)}, {256 * value}));
        }
    };
    // The cache is as full again after each 1,024 plans.
    use(3 * 1024);
    const Footprint before = footprint();
    use(1024 * (1 + test_scale() / 5));
    expect_no_growth_since(before, mebibyte);
}

TEST_P(Soak, AStreamForEachRequestKeepsMemoryFlat) {
    const std::array shared{draw_scene(stream, random), draw_scene(stream, random)};
    const auto request = [&] {
        const Stream own = new_stream();
        EXPECT_TRUE(measures_right(own, shared[0]) && measures_right(own, shared[1]));
    };
    request();
    request();
    const Footprint before = footprint();
    for (int i = 0; i < 100 * test_scale(); ++i) {
        request();
    }
    expect_no_growth_since(before, 64 * 1024);
}

/// Takes blocks from `take`, each size until it runs out, from `largest` down to `least` bytes.
template <class Take>
void exhaust(std::int64_t largest, std::int64_t least, Take take) {
    for (std::int64_t bytes = largest; bytes >= least; bytes /= 4) {
        while (take(bytes)) {
        }
    }
}

TEST(HostMemory, RunningOutAtAnyPointIsAnErrorFromWhichCallsRecover) {
    if (address_sanitizer) {
        GTEST_SKIP() << "AddressSanitizer cannot run under a cap on memory";
    }
    EXPECT_TRUE(holds_in_a_child([] {
        const Stream cpu = Stream::cpu();
        Random random(1);
        std::vector<void*> hoard;
        hoard.reserve(1 << 20);
        cap_memory(64 * mebibyte);
        EXPECT_THROW(Image(cpu, {1 << 15, 1 << 15}, DType::u8), OutOfMemory);
        int refused = 0;
        for (int attempt = 0; attempt < 400; ++attempt) {
            // Each attempt has more room than the last, and so fails further on.
            void* room = std::malloc(attempt * attempt * 2 + 1);
            exhaust(16 * mebibyte, 16, [&](std::int64_t bytes) {
                void* block = hoard.size() < hoard.capacity() ? std::malloc(bytes) : nullptr;
                return block != nullptr && (hoard.push_back(block), true);
            });
            std::free(room);
            bool right = true;
            try {
                const Image ones(cpu, {4, 64}, DType::u8);
                eval_into(cpu, ones, 1);
                const auto [expr, value] = formula(ones, attempt);
                right = eval(cpu, sum(expr)).value() == 256 * value && round_is_right(cpu, random);
            } catch (const OutOfMemory&) {
                ++refused;
            } catch (const std::bad_alloc&) {
                ++refused;
            }
            std::ranges::for_each(hoard, std::free);
            hoard.clear();
            EXPECT_TRUE(right && round_is_right(cpu, random)) << "attempt " << attempt;
        }
        return refused > 10;
    }));
}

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
