#pragma once

// All parallel work, and the memory that each thread works in.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace pixfuse::cpu {

/// Memory that a thread keeps between runs, so that a run in the steady state allocates nothing.
class ThreadMemory;

/// The tasks of one `parallel` call that one worker starts with. Others take from it when their own are done.
struct alignas(64) Share {
    std::int64_t next;
    std::int64_t end;
};

/// One thread's part in a `parallel` call.
class Worker {
public:
    Worker(std::span<Share> shares, std::size_t own, std::int64_t grain);

    /// The next task to do, or -1 when none is left. Tasks mostly come in ascending runs.
    std::int64_t next() { return task_ < end_ || claim() ? task_++ : -1; }

    /// Uninitialised memory, aligned to a cache line, that lasts as long as the worker.
    template <class T = std::byte>
    T* take(std::size_t count) {
        return static_cast<T*>(take_bytes(count * sizeof(T)));
    }

    /// Reserves some tasks, and tells whether there were any.
    bool claim();

private:
    void* take_bytes(std::size_t bytes);

    std::span<Share> shares_;
    std::size_t own_;
    std::size_t drained_ = 0;
    std::int64_t grain_;
    std::int64_t task_ = 0;
    std::int64_t end_ = 0;
    ThreadMemory& memory_;
    std::size_t block_ = 0;
    std::size_t used_ = 0;
};

/// A worker's memory, of whatever size was last asked for.
class LazyScratch {
public:
    std::byte* take(Worker& worker, std::int64_t bytes) {
        if (bytes > bytes_) {
            bytes_ = std::max(bytes, 2 * bytes_);
            data_ = worker.take(bytes_);
        }
        return data_;
    }

private:
    std::byte* data_ = nullptr;
    std::int64_t bytes_ = 0;
};

/// The least time, in nanoseconds, that is worth a task of its own.
inline constexpr double task_time = 4000;

int thread_count();

/// How many threads work that takes one of them `nanoseconds` gets: 1 if it is short, or in a forked child.
int workers_for(double nanoseconds);

void parallel(std::int64_t tasks, double nanoseconds, void (*call)(const void* body, Worker& worker), const void* body);

/// Calls `body(worker)` on some threads, which between them do each task once. `nanoseconds` estimates all the work.
template <class Body>
void parallel(std::int64_t tasks, double nanoseconds, const Body& body) {
    parallel(
        tasks, nanoseconds, [](const void* self, Worker& worker) { (*static_cast<const Body*>(self))(worker); }, &body);
}

}  // namespace pixfuse::cpu
