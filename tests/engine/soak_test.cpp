// Long use: many threads, many calls, and memory that runs out. PIXFUSE_TEST_SCALE=50 makes a million calls.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "base/sanitizer.hpp"
#include "cuda/jit/jit.hpp"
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

}  // namespace
}  // namespace pixfuse::test
