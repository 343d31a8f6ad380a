#pragma once

// What pixfuse keeps for each GPU that it has used: the primary context, and a memory pool of its own.

#include "cuda/driver/driver.hpp"
#include "cuda/driver/exit_gate.hpp"
#include "pixfuse/device.hpp"

namespace pixfuse::cuda {

/// Starts no context.
GpuInfo describe_gpu(int index);

/// Throws `DeviceError` if the GPU is too old, or its driver lacks what pixfuse needs. Starts no context.
void check_supported(int index);

struct Gpu {
    /// It lasts as long as the process. Throws `DeviceError` if that GPU cannot be used.
    static const Gpu& get(int index);

    /// Refuses a stream that belongs to another GPU.
    void check_owns(NativeStream stream) const;

    GpuInfo info;
    Context context = nullptr;
    /// A reset of the GPU keeps the context's handle, but changes this.
    unsigned long long context_id = 0;
    Pool pool = nullptr;
    int max_shared_bytes = 0;
    /// Whether a kernel can be made ready while the one before it finishes.
    bool overlaps_launches = false;
};

/// Makes the GPU's context current, and leaves the caller's as it was found.
class InContext {
public:
    /// Refuses a GPU that has been reset, whose handles would crash the driver.
    explicit InContext(const Gpu& gpu);

    /// For a call that has passed that check already.
    struct Checked {};
    InContext(const Gpu& gpu, Checked /*checked*/);
    InContext(const InContext&) = delete;
    InContext& operator=(const InContext&) = delete;
    ~InContext();

    const Driver* operator->() const { return &driver_; }

private:
    ExitGate::Pass pass_{driver_gate};
    const Driver& driver_;
    bool pushed_ = false;
};

/// As `InContext`, for calls that are no part of a graph, and that a capture on any thread would otherwise forbid.
class OutsideCapture : public InContext {
public:
    explicit OutsideCapture(const Gpu& gpu) : InContext(gpu) { (*this)->cuThreadExchangeStreamCaptureMode(&mode_); }
    ~OutsideCapture() { (*this)->cuThreadExchangeStreamCaptureMode(&mode_); }

private:
    int mode_ = capture_mode_relaxed;
};

}  // namespace pixfuse::cuda
