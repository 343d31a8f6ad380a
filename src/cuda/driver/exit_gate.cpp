#include "cuda/driver/exit_gate.hpp"

#include <pthread.h>
#include <unistd.h>

#include <thread>

#include "base/fail.hpp"

namespace pixfuse::cuda {

constinit ExitGate compiler_gate(true);
constinit ExitGate driver_gate(false);

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto longest_wait = 10s;
constexpr auto rest_of_exit = 2s;

thread_local int passes = 0;
thread_local bool is_exiting_thread = false;

/// `exit` destroys the calling thread's own objects before it runs any handler.
struct FirstAtExit {
    ~FirstAtExit() { compiler_gate.close(); }
};

[[maybe_unused]] const int fork_handler = [] {
    if (gettid() == getpid()) {
        thread_local const FirstAtExit watch;
    }
    return pthread_atfork(nullptr, nullptr, [] {
        compiler_gate.forget_threads();
        driver_gate.forget_threads();
    });
}();

}  // namespace

ExitGate::Pass::Pass(ExitGate& gate) : gate_(gate) {
    if (passes == 0) {
        ++gate.inside_;
        if (gate.closed_ && !(gate.admits_exiting_thread_ && is_exiting_thread)) {
            --gate.inside_;
            gate.refuse();
        }
    }
    ++passes;
}

ExitGate::Pass::~Pass() {
    if (--passes == 0) {
        --gate_.inside_;
    }
}

void ExitGate::close() {
    is_exiting_thread = true;
    const Clock::time_point give_up = Clock::now() + longest_wait;
    refuse_at_ = give_up + rest_of_exit;
    closed_ = true;
    while (inside_ != 0 && Clock::now() < give_up) {
        std::this_thread::sleep_for(1ms);
    }
    refuse_at_ = Clock::now() + rest_of_exit;
}

void ExitGate::refuse() const {
    // An exception that nothing catches would abort a process that is ending well, so the thread waits for the end. If
    // that does not come, a destructor is joining it.
    while (!is_exiting_thread && Clock::now() < refuse_at_.load()) {
        std::this_thread::sleep_for(10ms);
    }
    fail<DeviceError>("cuda", "the GPU cannot be used while the process exits");
}

}  // namespace pixfuse::cuda
