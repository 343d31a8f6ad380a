#include "runtime/queue.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "pixfuse/error.hpp"
#include "runtime/lock.hpp"

namespace pixfuse::detail {
namespace {

constexpr std::size_t max_spare_blocks = 32;

std::size_t rounded(std::size_t bytes) { return (std::max<std::size_t>(bytes, 1) + 511) / 512 * 512; }

}  // namespace

Queue::Queue(std::unique_ptr<ir::Backend> backend, std::size_t max_spare_bytes)
    : backend_(std::move(backend)), device_(backend_->device()), max_spare_bytes_(max_spare_bytes) {}

Queue::~Queue() { trim(0, 0); }

const std::shared_ptr<Queue>& Queue::housekeeper() const {
    static std::mutex mutex;
    static auto& queues = *new std::map<int, std::shared_ptr<Queue>>;
    const std::lock_guard lock(mutex);
    std::shared_ptr<Queue>& queue = queues[device_.index];
    if (!queue) {
        queue = std::make_shared<Queue>(std::make_unique<cuda::Backend>(cuda().gpu()), 0);
    }
    return queue;
}

void* Queue::take(std::size_t bytes) {
    bytes = rounded(bytes);
    {
        const auto lock = lock_caches();
        const auto found =
            std::find_if(spare_.rbegin(), spare_.rend(), [&](const Block& block) { return block.bytes == bytes; });
        if (found != spare_.rend()) {
            void* data = found->data;
            spare_bytes_ -= bytes;
            spare_.erase(std::next(found).base());
            return data;
        }
    }
    void* data = backend_->allocate(bytes);
    if (data == nullptr) {
        trim(0, 0);
        data = backend_->allocate(bytes);
    }
    return data;
}

void Queue::give_back(void* data, std::size_t bytes) noexcept {
    bytes = rounded(bytes);
    auto lock = lock_caches();
    // A block that is too large to keep goes to the front, so that it is the one to be released.
    spare_.insert(bytes > max_spare_bytes_ ? spare_.begin() : spare_.end(), {data, bytes});
    spare_bytes_ += bytes;
    const bool too_many = spare_bytes_ > max_spare_bytes_ || spare_.size() > max_spare_blocks;
    lock.unlock();
    if (too_many) {
        trim(max_spare_bytes_, max_spare_blocks);
    }
}

void Queue::trim(std::size_t bytes, std::size_t count) noexcept {
    try {
        for (auto lock = lock_caches(); spare_bytes_ > bytes || spare_.size() > count; lock.lock()) {
            const Block oldest = spare_.front();
            spare_.erase(spare_.begin());
            spare_bytes_ -= oldest.bytes;
            lock.unlock();
            // A capture cannot release memory from outside it, which therefore waits for a later call.
            if (backend_->capturing()) {
                lock.lock();
                spare_.insert(spare_.begin(), oldest);
                spare_bytes_ += oldest.bytes;
                return;
            }
            backend_->release(oldest.data);
        }
    } catch (const Error&) {
        // CUDA has failed or ended, and its memory goes with it.
    }
}

void Queue::order_after(Queue& other) {
    if (!other.device_.is_cuda()) {
        return;
    }
    const bool captured = backend_->capturing();
    if (captured == other.backend_->capturing()) {
        backend_->wait_for(*other.backend_);
    } else if (captured) {
        other.backend_->synchronize();
    }
}

}  // namespace pixfuse::detail
