#include "cpu/threads.hpp"

#include <pthread.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/divide.hpp"
#include "base/fail.hpp"
#include "base/per_thread.hpp"
#include "pixfuse/device.hpp"

namespace pixfuse::cpu {

class ThreadMemory {
public:
    struct Block {
        std::unique_ptr<std::byte, decltype(&std::free)> memory;
        std::size_t bytes;
    };

    /// Blocks never move, and each is at least twice the one before.
    void grow(std::size_t least) {
        const std::size_t bytes = std::max(least, blocks.empty() ? std::size_t{1} << 20 : 2 * blocks.back().bytes);
        Block block{{static_cast<std::byte*>(std::aligned_alloc(64, bytes)), &std::free}, bytes};
        if (!block.memory) {
            fail<OutOfMemory>("cpu", "could not allocate {} bytes for a thread to work in", bytes);
        }
        blocks.push_back(std::move(block));
    }

    std::vector<Block> blocks;
};

namespace {

constexpr int max_workers = 256;

std::atomic<int> thread_limit = 0;

// oneTBB's threads do not survive a fork, and its locks may be held when one happens.
bool forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

tbb::task_arena& arena() {
    // Never destroyed: other threads may still be running at exit, and a forked child must not touch it.
    static auto* const instance = new tbb::task_arena();
    return *instance;
}

}  // namespace

Worker::Worker(std::span<Share> shares, std::size_t own, std::int64_t grain)
    : shares_(shares), own_(own), grain_(grain), memory_(per_thread<ThreadMemory>()) {}

bool Worker::claim() {
    for (; drained_ < shares_.size(); ++drained_) {
        const std::size_t index = own_ + drained_;
        Share& share = shares_[index < shares_.size() ? index : index - shares_.size()];
        const std::atomic_ref next(share.next);
        if (next.load(std::memory_order_relaxed) < share.end) {
            task_ = next.fetch_add(grain_, std::memory_order_relaxed);
            end_ = std::min(task_ + grain_, share.end);
            if (task_ < end_) {
                return true;
            }
        }
    }
    return false;
}

void* Worker::take_bytes(std::size_t bytes) {
    bytes = round_up(bytes, 64);
    for (;; ++block_, used_ = 0) {
        if (block_ == memory_.blocks.size()) {
            memory_.grow(bytes);
        }
        if (const auto& block = memory_.blocks[block_]; used_ + bytes <= block.bytes) {
            used_ += bytes;
            return block.memory.get() + used_ - bytes;
        }
    }
}

int thread_count() {
    if (forked) {
        return 1;
    }
    static const int cores = tbb::info::default_concurrency();
    const int limit = thread_limit.load(std::memory_order_relaxed);
    return limit > 0 ? limit : cores;
}

int workers_for(double nanoseconds) {
    // Waking a second thread costs the first a few microseconds.
    if (nanoseconds < 4 * task_time) {
        return 1;
    }
    return static_cast<int>(std::min<double>(nanoseconds / task_time, std::min(thread_count(), max_workers)));
}

void parallel(std::int64_t tasks, double nanoseconds, void (*call)(const void*, Worker&), const void* body) {
    const std::int64_t workers = std::min<std::int64_t>(tasks, workers_for(nanoseconds));
    // Each worker starts on a contiguous share, so it streams, and finds its last run's pixels in its own cache.
    std::array<Share, max_workers> shares;
    for (std::int64_t i = 0; i < workers; ++i) {
        shares[i] = {i == 0 ? 0 : shares[i - 1].end, i + 1 == workers ? tasks : tasks * (i + 1) / workers};
    }
    const auto work = [&](std::size_t own, std::int64_t grain) {
        if (Worker worker(std::span<Share>(shares.data(), workers), own, grain); worker.claim()) {
            call(body, worker);
        }
    };
    if (workers <= 1) {
        work(0, tasks);
        return;
    }
    const auto grain = 1 + static_cast<std::int64_t>(static_cast<double>(tasks) * task_time / nanoseconds / 2);
    arena().execute([&] {
        tbb::parallel_for(
            std::int64_t{0}, workers, [&](std::int64_t own) { work(own, grain); }, tbb::static_partitioner());
    });
}

}  // namespace pixfuse::cpu

namespace pixfuse {

void set_num_threads(int count) {
    if (count < 0) {
        fail("set_num_threads", "count is {}; it must be positive, or 0 for one thread a core", count);
    }
    cpu::thread_limit = count;
}

}  // namespace pixfuse
