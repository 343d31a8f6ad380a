#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace pixfuse::cli {

inline constexpr std::int64_t decoded_bytes_at_once = std::int64_t{1} << 30;

/// Limits the memory that the threads hold together. Requests are served in turn, and one that exceeds the whole budget
/// waits until no other thread holds any.
class MemoryBudget {
public:
    explicit MemoryBudget(std::int64_t bytes) : whole_(bytes), free_(bytes) {}

    /// Holds one share until it is destroyed.
    class Lease {
    public:
        explicit Lease(MemoryBudget& budget) : budget_(budget) {}
        Lease(const Lease&) = delete;
        Lease& operator=(const Lease&) = delete;
        ~Lease() {
            const std::scoped_lock lock(budget_.mutex_);
            budget_.free_ += held_;
            budget_.freed_.notify_one();
        }

        /// Only the first call counts, since waiting for more while holding some could deadlock.
        void take(std::int64_t bytes) {
            if (held_ == 0) {
                const std::scoped_lock turn(budget_.turn_);
                std::unique_lock lock(budget_.mutex_);
                held_ = std::min(bytes, budget_.whole_);
                budget_.freed_.wait(lock, [&] { return budget_.free_ >= held_; });
                budget_.free_ -= held_;
            }
        }

    private:
        MemoryBudget& budget_;
        std::int64_t held_ = 0;
    };

private:
    std::mutex turn_;
    std::mutex mutex_;
    std::condition_variable freed_;
    std::int64_t whole_;
    std::int64_t free_;
};

}  // namespace pixfuse::cli
