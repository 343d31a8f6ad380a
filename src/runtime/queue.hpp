#pragma once

// What a `Stream` refers to: a back end, and the memory that was lately released on it. Taking that memory again is
// safe in stream order, and saves a call into the driver or, on the CPU, the page faults of a fresh mapping.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "cuda/backend.hpp"
#include "ir/backend.hpp"
#include "pixfuse/stream.hpp"

namespace pixfuse::detail {

class Queue : public std::enable_shared_from_this<Queue> {
public:
    Queue(std::unique_ptr<ir::Backend> backend, std::size_t max_spare_bytes);
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    ~Queue();

    /// A stream for a caller. Images keep the queue itself, so it is known when no more work can come.
    [[nodiscard]] Stream open();

    /// Whether all that `open` returned has gone. It then keeps no memory.
    [[nodiscard]] bool is_abandoned() const { return open_streams_ == 0; }

    /// A stream of pixfuse's own on the same GPU, which is never captured or destroyed. Memory that belongs to graphs
    /// is allocated and released on it.
    [[nodiscard]] const std::shared_ptr<Queue>& housekeeper() const;

    [[nodiscard]] ir::Backend& backend() const { return *backend_; }
    [[nodiscard]] Device device() const { return device_; }

    /// Only on a GPU.
    [[nodiscard]] cuda::Backend& cuda() const { return static_cast<cuda::Backend&>(*backend_); }

    /// Null if memory has run out.
    [[nodiscard]] void* take(std::size_t bytes);
    void give_back(void* data, std::size_t bytes) noexcept;

    /// As `Backend::wait_for`, but it never draws a stream into a capture, nor makes a graph depend on outside work.
    void order_after(Queue& other);

private:
    struct Block {
        void* data;
        std::size_t bytes;
    };

    [[nodiscard]] std::optional<std::uint64_t> capture() const;

    /// Releases the oldest spare blocks, until no more than these are left.
    void trim(std::size_t bytes, std::size_t count) noexcept;

    std::unique_ptr<ir::Backend> backend_;
    Device device_;
    std::size_t max_spare_bytes_;
    std::atomic<int> open_streams_ = 0;
    std::size_t spare_bytes_ = 0;
    std::vector<Block> spare_;
};

}  // namespace pixfuse::detail
