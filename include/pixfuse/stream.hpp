#pragma once

#include <cstddef>
#include <memory>

#include "pixfuse/device.hpp"

namespace pixfuse {

namespace detail {
class Queue;
}

/// A caller's source of memory for images and scratch. Both calls are ordered on `stream`, which is null on the CPU.
class Allocator {
public:
    Allocator() = default;
    Allocator(const Allocator&) = delete;
    Allocator& operator=(const Allocator&) = delete;
    virtual ~Allocator() = default;

    /// Returns memory aligned to at least 16 bytes, or null if there is none.
    virtual void* allocate(std::size_t bytes, NativeStream stream) = 0;
    virtual void deallocate(void* data, std::size_t bytes, NativeStream stream) noexcept = 0;
};

/// An order of work on one device. CPU calls return when they are done; GPU calls return at once.
/// Copies refer to the same stream, and any number of threads may share one.
class Stream {
public:
    static Stream cpu();

    /// A new non-blocking CUDA stream. Throws `DeviceError`, with the cause, if that GPU cannot be used.
    static Stream cuda(int index = 0);

    /// The same, but ordered with the default stream, as one from `cudaStreamCreate` is.
    static Stream cuda_blocking(int index = 0);

    /// The caller's stream on GPU `index`; null is the default stream. It is borrowed, so it must outlive the images
    /// that are used on it. A wrapped `cudaStreamPerThread` must stay on its thread.
    static Stream wrap(NativeStream stream, int index = 0);

    /// A new stream on the first GPU if one can be used, and otherwise the CPU.
    static Stream best();

    /// The same stream, with images and scratch taken from `allocator`.
    [[nodiscard]] Stream with_allocator(std::shared_ptr<Allocator> allocator) const;

    [[nodiscard]] Device device() const;

    /// Null on the CPU.
    [[nodiscard]] NativeStream native() const;

    /// Blocks until all work given to the stream is done.
    void synchronize() const;

    /// Makes later work on this stream wait for all that `other` has been given so far.
    void wait_for(const Stream& other) const;

    // For pixfuse's own use.
    [[nodiscard]] const std::shared_ptr<detail::Queue>& queue() const { return queue_; }
    [[nodiscard]] const std::shared_ptr<Allocator>& allocator() const { return allocator_; }
    explicit Stream(std::shared_ptr<detail::Queue> queue) : queue_(std::move(queue)) {}

private:
    std::shared_ptr<detail::Queue> queue_;
    std::shared_ptr<Allocator> allocator_;
};

}  // namespace pixfuse
