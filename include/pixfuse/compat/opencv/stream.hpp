#pragma once

// Streams, and each thread's current device: the GPU that is current in CUDA, or the CPU where none can be used.

#include <cstddef>
#include <map>
#include <mutex>
#include <utility>

#include "pixfuse/compat/opencv/errors.hpp"
#include "pixfuse/stream.hpp"

namespace pixfuse::cvcompat {

/// The GPUs that pixfuse can use; `pixfuse::cuda_info().problem` says why there are none.
inline int getCudaEnabledDeviceCount() {
    static const int count = [] {
        const CudaInfo info = cuda_info();
        return info.problem.empty() ? static_cast<int>(info.gpus.size()) : 0;
    }();
    return count;
}

namespace detail {

/// Whether this thread has asked for the CPU.
inline thread_local bool cpu_chosen = false;

inline Device current_device() {
    if (cpu_chosen || getCudaEnabledDeviceCount() == 0) {
        return Device::cpu();
    }
    return Device::cuda(translating_errors("getDevice", current_cuda_device));
}

}  // namespace detail

class Stream {
public:
    /// A new stream on the current device. Calls on it return at once, and are ordered with the default stream's.
    Stream() : Stream(std::size_t{0}) {}

    /// The flags of `cudaStreamCreateWithFlags`: `cudaStreamNonBlocking` drops the order with the default stream.
    explicit Stream(std::size_t flags) : Stream(open(detail::current_device(), flags == 0)) {}

    explicit Stream(pixfuse::Stream stream) : stream_(std::move(stream)) {}

    /// The current device's default stream. Calls on it return when they are done.
    static Stream& Null() {
        thread_local Stream* last = nullptr;
        const Device device = detail::current_device();
        if (last == nullptr || last->stream_.device() != device) {
            last = &null_of(device);
        }
        return *last;
    }

    void waitForCompletion() const {
        detail::translating_errors("waitForCompletion", [&] { stream_.synchronize(); });
    }

    /// The `cudaStream_t`; null on the CPU.
    [[nodiscard]] void* cudaPtr() const { return stream_.native(); }

    /// False for the default stream.
    explicit operator bool() const { return !null_; }

    /// For `pixfuse::eval` and the rest of the library.
    operator const pixfuse::Stream&() const { return stream_; }

private:
    static pixfuse::Stream open(Device device, bool blocking) {
        return detail::translating_errors("Stream", [&] {
            if (!device.is_cuda()) {
                return pixfuse::Stream::cpu();
            }
            return blocking ? pixfuse::Stream::cuda_blocking(device.index) : pixfuse::Stream::cuda(device.index);
        });
    }

    /// Never destroyed, so that static matrices and other threads may outlive `main`.
    static Stream& null_of(Device device) {
        static std::mutex mutex;
        static auto& streams = *new std::map<std::pair<Device::Kind, int>, Stream>;
        const std::lock_guard lock(mutex);
        Stream stream(detail::translating_errors("Stream", [&] {
            return device.is_cuda() ? pixfuse::Stream::wrap(nullptr, device.index) : pixfuse::Stream::cpu();
        }));
        stream.null_ = true;
        return streams.try_emplace({device.kind, device.index}, std::move(stream)).first->second;
    }

    pixfuse::Stream stream_;
    bool null_ = false;
};

/// Where this thread's new matrices and streams go. For a GPU it is the same as `cudaSetDevice`, and `Device::cpu()`
/// runs the program without one.
inline void setDevice(Device device) {
    if (device.is_cuda()) {
        detail::translating_errors("setDevice", [&] { set_current_cuda_device(device.index); });
    }
    detail::cpu_chosen = !device.is_cuda();
}

/// -1 is the CPU, as in `getDevice`. So is 0 where no GPU can be used.
inline void setDevice(int gpu) {
    setDevice(gpu == -1 || (gpu == 0 && getCudaEnabledDeviceCount() == 0) ? Device::cpu() : Device::cuda(gpu));
}

/// The current GPU, or -1 on the CPU.
inline int getDevice() {
    const Device device = detail::current_device();
    return device.is_cuda() ? device.index : -1;
}

struct StreamAccessor {
    static NativeStream getStream(const Stream& stream) { return static_cast<NativeStream>(stream.cudaPtr()); }

    /// Borrows a `cudaStream_t` of the current GPU, which must outlive the matrices that are used on it.
    static Stream wrapStream(NativeStream stream) {
        if (stream == nullptr) {
            return Stream::Null();
        }
        if (getDevice() < 0) {
            detail::fail("wrapStream", "a CUDA stream needs a GPU, but the current device is the CPU");
        }
        return Stream(
            detail::translating_errors("wrapStream", [&] { return pixfuse::Stream::wrap(stream, getDevice()); }));
    }
};

}  // namespace pixfuse::cvcompat
