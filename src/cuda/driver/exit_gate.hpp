#pragma once

// The driver and NVRTC take themselves apart as the process exits, and crash a thread that is inside them then. So each
// call into them passes a gate, and the exiting thread closes it first.

#include <atomic>
#include <chrono>

namespace pixfuse::cuda {

class ExitGate {
public:
    /// A thread's time inside. One that is inside already passes any gate.
    class Pass {
    public:
        explicit Pass(ExitGate& gate);
        Pass(const Pass&) = delete;
        Pass& operator=(const Pass&) = delete;
        ~Pass();

    private:
        ExitGate& gate_;
    };

    constexpr explicit ExitGate(bool admits_exiting_thread) : admits_exiting_thread_(admits_exiting_thread) {}

    /// Waits for the threads that are inside, though not for ever.
    void close();

    [[nodiscard]] bool is_closed() const { return closed_; }

    /// For a forked child, which has none of the threads that were inside.
    void forget_threads() { inside_ = 0; }

private:
    [[noreturn]] void refuse() const;

    bool admits_exiting_thread_;
    std::atomic<bool> closed_ = false;
    std::atomic<int> inside_ = 0;
    std::atomic<std::chrono::steady_clock::time_point> refuse_at_{};
};

/// For NVRTC, and for starting the driver. Both register exit handlers as they go, so it closes before any of those.
extern constinit ExitGate compiler_gate;

/// It closes just before the driver's own handler, so statics that were made after CUDA started can still use it.
extern constinit ExitGate driver_gate;

}  // namespace pixfuse::cuda
