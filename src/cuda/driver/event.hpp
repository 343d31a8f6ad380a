#pragma once

#include "cuda/driver/gpu.hpp"

namespace pixfuse::cuda {

class OwnedEvent {
public:
    OwnedEvent(const Gpu& gpu, unsigned flags) : gpu_(gpu) {
        check(InContext(gpu)->cuEventCreate(&event_, flags), "create an event");
    }
    OwnedEvent(const OwnedEvent&) = delete;
    OwnedEvent& operator=(const OwnedEvent&) = delete;
    ~OwnedEvent() {
        clean_up([&] { InContext(gpu_)->cuEventDestroy(event_); });
    }

    void record(NativeStream stream) { check(InContext(gpu_)->cuEventRecord(event_, stream), "record an event"); }
    [[nodiscard]] bool is_pending() const { return OutsideCapture(gpu_)->cuEventQuery(event_) == error_not_ready; }
    [[nodiscard]] Event get() const { return event_; }

private:
    const Gpu& gpu_;
    Event event_ = nullptr;
};

}  // namespace pixfuse::cuda
