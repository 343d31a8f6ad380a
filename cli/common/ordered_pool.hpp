#pragma once

// Parallel work whose results are taken in order, in bounded memory.

#include <chrono>
#include <condition_variable>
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
void run_in_order(std::size_t count, std::size_t threads, const Work& work, const Take& take, const Tick& tick) {
    std::vector<std::optional<decltype(work(count, threads))>> waiting(8 * threads);
    std::mutex mutex;
    std::condition_variable has_room;
    std::condition_variable has_ended;
    std::size_t started = 0;
    std::size_t taken = 0;
    bool ended = count == 0;
    std::exception_ptr failure;

    const auto serve = [&](std::unique_lock<std::mutex>& lock, std::size_t thread) {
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
        for (std::size_t thread = 0; thread < threads; ++thread) {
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

}  // namespace pixfuse::cli
