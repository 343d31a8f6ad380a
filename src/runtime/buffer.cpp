#include "runtime/buffer.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace pixfuse::detail {

void Buffer::Block::release(Queue& queue) const noexcept {
    if (allocator) {
        allocator->deallocate(data, bytes, queue.backend().native());
    } else {
        queue.give_back(data, bytes);
    }
}

Buffer::Buffer(std::string_view operation, const Submission& submission, std::size_t bytes)
    : block_{nullptr, std::max<std::size_t>(bytes, 1), submission.stream.allocator()},
      ordered_(submission.stream.device().is_cuda()),
      writer_(submission.stream.queue()->shared_from_this()) {
    // Memory that a graph allocated itself would have to be freed before each replay, so a capture gets ordinary
    // memory.
    Queue& source = submission.capturing ? *writer_->housekeeper() : *writer_;
    block_.data = block_.allocator ? block_.allocator->allocate(block_.bytes, source.backend().native())
                                   : source.take(block_.bytes);
    if (block_.data == nullptr) {
        fail<OutOfMemory>(operation, "out of memory on {}: could not allocate {} bytes", name_of(source.device()),
                          bytes);
    }
    if (submission.capturing) {
        keep_with_capture(*writer_);
        source.backend().synchronize();
    }
}

Buffer::~Buffer() {
    try {
        Queue& last = captured_ ? *housekeeper_ : *writer_;
        if (captured_) {
            last.order_after(*writer_);
        }
        for (const std::shared_ptr<Queue>& reader : readers_) {
            last.order_after(*reader);
        }
    } catch (const Error&) {
        // CUDA has failed or ended, so nothing is still using the memory.
    }
    if (!captured_) {
        block_.release(*writer_);
    }
}

void Buffer::order(const Submission& submission, bool writes) {
    const std::shared_ptr<Queue>& queue = submission.stream.queue();
    const std::lock_guard lock(mutex_);
    if (queue != writer_ && std::ranges::find(readers_, queue) == readers_.end()) {
        queue->order_after(*writer_);
        // An abandoned stream is not given more work, so one wait settles it for good.
        std::erase_if(readers_, [&](const std::shared_ptr<Queue>& reader) {
            return reader->is_abandoned() && (queue->order_after(*reader), true);
        });
        readers_.push_back(queue->shared_from_this());
    }
    if (writes && !readers_.empty()) {
        for (const std::shared_ptr<Queue>& reader : readers_) {
            if (reader != queue) {
                queue->order_after(*reader);
            }
        }
        readers_.clear();
        writer_ = queue->shared_from_this();
    }
    if (submission.capturing) {
        keep_with_capture(*queue);
    }
}

void Buffer::keep_with_capture(Queue& queue) {
    if (!captured_) {
        housekeeper_ = (ordered_ ? queue.housekeeper() : writer_).get();
        captured_ = {block_.data, [block = block_, housekeeper = housekeeper_](void*) { block.release(*housekeeper); }};
    }
    queue.cuda().keep_with_capture(captured_);
}

Stream Buffer::last_writer() {
    std::unique_lock lock(mutex_, std::defer_lock);
    if (ordered_) {
        lock.lock();
    }
    return writer_->open();
}

}  // namespace pixfuse::detail
