#pragma once

// The memory of an `Image`, or a call's scratch, and the streams that have used it.

#include <cstddef>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "pixfuse/image.hpp"
#include "runtime/queue.hpp"

namespace pixfuse::detail {

/// A stream during one call, with the answer to whether it is being captured, which costs a call into the driver.
struct Submission {
    explicit Submission(const Stream& to) : stream(to), capturing(to.queue()->backend().capturing()) {}

    const Stream& stream;
    bool capturing;
};

class Buffer {
public:
    /// Throws `OutOfMemory` in the name of `operation`.
    Buffer(std::string_view operation, const Submission& submission, std::size_t bytes);
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer();

    [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(block_.data); }

    /// Orders the stream after the last write and, if it `writes`, after the reads since. Readers do not wait for each
    /// other.
    void use(const Submission& submission, bool writes) {
        if (ordered_) {
            order(submission, writes);
        } else if (submission.capturing) {
            const std::lock_guard lock(mutex_);
            keep_with_capture(*submission.stream.queue());
        }
    }

    /// For CPU memory that a GPU reads or writes after the call has returned.
    void order_cpu_uses() { ordered_ = true; }

    [[nodiscard]] Stream last_writer();

private:
    struct Block {
        void* data = nullptr;
        std::size_t bytes = 0;
        std::shared_ptr<Allocator> allocator;

        void release(Queue& queue) const noexcept;
    };

    void order(const Submission& submission, bool writes);
    void keep_with_capture(Queue& queue);

    Block block_;
    bool ordered_;
    std::mutex mutex_;
    std::shared_ptr<Queue> writer_;
    std::vector<std::shared_ptr<Queue>> readers_;
    /// Once a graph has captured a use of the block, this shares it with the graph, and releases it after both.
    std::shared_ptr<void> captured_;
    Queue* housekeeper_ = nullptr;
};

/// As `Image`'s constructor, within a call.
Image new_image(const Submission& submission, Shape shape, DType dtype, std::int64_t pitch = 0);

}  // namespace pixfuse::detail
