// A process that ends, or whose GPU fails, with work under way. Each test runs in a process of its own.

#include <unistd.h>

#include <cstdlib>
#include <latch>
#include <optional>

#include "cuda/jit/nvrtc.hpp"
#include "support/contract.hpp"
#include "support/driver.hpp"
#include "support/workload.hpp"

namespace pixfuse::test {
namespace {

using namespace std::chrono_literals;

/// A status that nothing gives by accident.
constexpr int done = 42;

void expect_clean_exit(const std::function<void()>& program) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT((alarm(100), program(), std::exit(done)), testing::ExitedWithCode(done), "");
}

void require(bool holds) {
    if (!holds) {
        std::_Exit(1);
    }
}

/// A program's statics. The last to be destroyed still works on the CPU.
struct Statics {
    Statics() = default;
    Statics(const Statics&) = delete;
    Statics& operator=(const Statics&) = delete;
    ~Statics() {
        Random random(1);
        require(!stream || round_is_right(Stream::cpu(), random));
    }

    void start_work(const Stream& on) {
        Random random(1);
        require(round_is_right(on, random) && round_is_right(Stream::cpu(), random));
        stream = on;
        timer.emplace(on);
        pinned = Image::pinned(on, {512, 512}, DType::u8);
        eval_into(Stream::cpu(), pinned, 1);
        (void)eval(on, sum(pinned.to(on)));
        if (on.device().is_cuda()) {
            delay(on);
        }
        total = sum(pinned.to(on));
        result = eval(on, total);
    }

    std::optional<Stream> stream;
    std::optional<Timer> timer;
    Image pinned;
    StatExpr total;
    Statistic result;
    std::jthread worker;
};

/// It is made before CUDA starts, and so destroyed after CUDA has ended.
Statics early;

PIXFUSE_CONTRACT(Exit, on_every_device());

TEST_P(Exit, WithWorkInFlightAndStaticImagesAndStreams) {
    expect_clean_exit([&] {
        static Statics late;
        early.start_work(stream);
        late.start_work(on_gpu() ? Stream::cuda() : stream);
    });
}

TEST_P(Exit, FromAnotherThread) {
    expect_clean_exit([&] {
        early.start_work(stream);
        std::thread([] { std::exit(done); }).detach();
        for (;;) {
            require(round_is_right(stream, random));
        }
    });
}

TEST_P(Exit, WhileOtherThreadsWorkAndCompile) {
    expect_clean_exit([&] {
        constexpr int workers = 6;
        static std::latch started(workers);
        for (int thread = 0; thread < workers; ++thread) {
            std::thread([thread, shared = stream, gpu = on_gpu()] {
                Random own(thread);
                require(round_is_right(shared, own));
                const Image ones(shared, {4, 64}, DType::u8);
                const Image large(shared, {1024, 1024}, DType::f32);
                started.count_down();
                for (int round = 0;; ++round) {
                    if (thread == 0) {
                        (void)eval(shared, formula(ones, getpid() * 64 % (1 << 20) + round).first);
                    }
                    eval_into(shared, large, round % 2 + 0.5);
                    require(round_is_right(thread % 2 == 1 && gpu ? Stream::cuda() : shared, own));
                }
            }).detach();
        }
        started.wait();
        std::this_thread::sleep_for(30ms);
    });
}

TEST_P(Exit, WithAStaticThatJoinsItsWorker) {
    expect_clean_exit([&] {
        static std::latch started(1);
        early.worker = std::jthread([shared = stream](const std::stop_token& stop) {
            Random own(1);
            require(round_is_right(shared, own));
            started.count_down();
            try {
                while (!stop.stop_requested()) {
                    require(round_is_right(shared, own));
                }
            } catch (const DeviceError& error) {
                require(std::string_view(error.what()).find("exits") != std::string_view::npos);
            }
        });
        started.wait();
    });
}

TEST(Nvrtc, IsNotTakenApartUnderAThreadThatCompiles) {
    try {
        (void)cuda::Nvrtc::get(0);
    } catch (const DeviceError& error) {
        GTEST_SKIP() << error.what();
    }
    for (int run = 0; run < 8; ++run) {
        expect_clean_exit([run] {
            std::thread([] {
                const cuda::Nvrtc& nvrtc = cuda::Nvrtc::get(0);
                for (;;) {
                    (void)nvrtc.compile("__global__ void run(float* p) { *p = expf(*p); }", nvrtc.options("sm_80"));
                }
            }).detach();
            std::this_thread::sleep_for(run * 25ms);
        });
    }
}

PIXFUSE_CONTRACT(GpuFailure, on_the_gpu());

/// Whether `call` throws a `DeviceError` that has `word`.
bool fails_with(std::string_view word, const std::function<void()>& call) {
    try {
        call();
    } catch (const DeviceError& error) {
        std::fputs(error.what(), stderr);
        return std::string_view(error.what()).find(word) != std::string_view::npos;
    }
    return false;
}

TEST_P(GpuFailure, AKernelsFaultIsExplainedAndLeavesTheCpuWorking) {
    expect_clean_exit([&] {
        Statics local;
        local.start_work(Stream::cuda());
        const Stream& own = *local.stream;  // NOLINT(bugprone-unchecked-optional-access)
        // NOLINTNEXTLINE(performance-no-int-to-ptr): an address that is never mapped.
        const AnyView nowhere =
            AnyView::interleaved(reinterpret_cast<std::byte*>(256), DType::u8, {64, 64}, {.device = own.device()});
        require(fails_with("earlier work", [&] { (void)eval(own, sum(nowhere)).value(); }));
        require(fails_with("earlier work", [&] { (void)local.result.value(); }));
    });
}

TEST_P(GpuFailure, AResetIsExplainedAndLeavesTheCpuWorking) {
    expect_clean_exit([&] {
        Statics local;
        local.start_work(Stream::cuda());
        call_driver("cuCtxSynchronize");
        call_driver("cuDevicePrimaryCtxReset_v2", 0);
        require(fails_with("reset", [&] { (void)local.result.value(); }));
        cuda::Context again = nullptr;
        cuda::driver().cuDevicePrimaryCtxRetain(&again, 0);
        require(fails_with("reset", [] { (void)Stream::cuda(); }));
    });
}

}  // namespace
}  // namespace pixfuse::test
