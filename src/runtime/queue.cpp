#include "runtime/queue.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "base/divide.hpp"
#include "base/sanitizer.hpp"
#include "pixfuse/error.hpp"
#include "runtime/lock.hpp"

namespace pixfuse::detail {
namespace {

constexpr std::size_t max_spare_blocks = address_sanitizer ? 0 : 32;

std::size_t rounded(std::size_t bytes) {
    return round_up(std::max<std::int64_t>(static_cast<std::int64_t>(bytes), 1), address_sanitizer ? 1 : 512);
}

}  // namespace

Queue::Queue(std::unique_ptr<ir::Backend> backend, std::size_t max_spare_bytes)
    : backend_(std::move(backend)), device_(backend_->device()), max_spare_bytes_(max_spare_bytes) {
    // So that giving memory back needs none, when there is none left.
    spare_.reserve(max_spare_blocks + 32);
}

Queue::~Queue() { trim(0, 0); }

Stream Queue::open() {
    ++open_streams_;
    return Stream({this, [kept = shared_from_this()](Queue* queue) {
                       if (--queue->open_streams_ == 0) {
                           queue->trim(0, 0);
                       }
                   }});
}

std::optional<std::uint64_t> Queue::capture() const { return device_.is_cuda() ? cuda().capture() : std::nullopt; }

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
    const std::size_t max_bytes = is_abandoned() ? 0 : max_spare_bytes_;
    // A block that is too large to keep goes to the front, so that it is the one to be released.
    spare_.insert(bytes > max_bytes ? spare_.begin() : spare_.end(), {data, bytes});
    spare_bytes_ += bytes;
    const bool too_many = spare_bytes_ > max_bytes || spare_.size() > max_spare_blocks;
    lock.unlock();
    if (too_many) {
        trim(max_bytes, max_spare_blocks);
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
            if (capture()) {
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
    const std::optional<std::uint64_t> own = capture();
    const std::optional<std::uint64_t> theirs = other.capture();
    if (own == theirs && own != cuda::Backend::unusable) {
        backend_->wait_for(*other.backend_);
    } else if (!theirs) {
        other.backend_->synchronize();
    }
}

}  // namespace pixfuse::detail
