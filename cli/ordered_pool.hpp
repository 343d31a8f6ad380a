#pragma once

// Parallel work whose results are taken in order, in bounded memory.

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

namespace pixfuse::cli {

/// Calls `work(index, thread)` for each index below `count`, on `threads` threads, and `take(index, result)` in the
/// order of the indices. `tick()` is called ten times a second, and returns whether to go on. No two calls of `take`
/// and `tick` overlap. The first exception stops the work, and is thrown here.
template <class Work, class Take, class Tick>
void run_in_order(std::size_t count, int threads, const Work& work, const Take& take, const Tick& tick) {
    std::vector<std::optional<decltype(work(count, threads))>> waiting(8 * static_cast<std::size_t>(threads));
    std::mutex mutex;
    std::condition_variable has_room;
    std::condition_variable has_ended;
    std::size_t started = 0;
    std::size_t taken = 0;
    bool ended = count == 0;
    std::exception_ptr failure;

    const auto serve = [&](std::unique_lock<std::mutex>& lock, int thread) {
        for (;;) {
            has_room.wait(lock, [&] { return ended || (started < count && started < taken + waiting.size()); });
            if (ended) {
                return;
            }
            const std::size_t index = started++;
            lock.unlock();
            auto result = work(index, thread);
            lock.lock();
            waiting[index % waiting.size()] = std::move(result);
            for (; !ended && waiting[taken % waiting.size()]; ended = ++taken == count) {
                take(taken, *waiting[taken % waiting.size()]);
                waiting[taken % waiting.size()].reset();
                has_room.notify_one();
            }
        }
    };
    const auto until_the_end = [&](const auto& body) {
        std::unique_lock lock(mutex);
        try {
            body(lock);
        } catch (...) {
            if (!lock.owns_lock()) {
                lock.lock();
            }
            failure = failure ? failure : std::current_exception();
        }
        ended = true;
        has_room.notify_all();
        has_ended.notify_all();
    };

    std::vector<std::jthread> workers;
    until_the_end([&](std::unique_lock<std::mutex>& own) {
        for (int thread = 0; thread < threads; ++thread) {
            workers.emplace_back([&, thread] { until_the_end([&](auto& lock) { serve(lock, thread); }); });
        }
        while (!has_ended.wait_for(own, std::chrono::milliseconds(100), [&] { return ended; }) && tick()) {
        }
    });
    workers.clear();
    if (failure) {
        std::rethrow_exception(failure);
    }
}

inline constexpr std::int64_t decoded_bytes_at_once = std::int64_t{1} << 30;

/// Bytes that threads share. They are served in turn, and a request for more than there is waits until it is alone.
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
