#pragma once

// Threads, children, caps and the memory of the process.

#include <cstdint>
#include <functional>

namespace pixfuse::test {

inline constexpr std::int64_t mebibyte = 1 << 20;
inline constexpr int thread_count = 8;

/// Starts `thread_count` threads together, and counts the calls of `work(thread)` that return false.
int failures_on_threads(const std::function<bool(int)>& work);

/// Forks, and tells whether `work` returned true in the child, with no failed expectation. One that hangs is ended.
bool holds_in_a_child(const std::function<bool()>& work);

/// For a child: from now on it can map only so much more memory. AddressSanitizer cannot run under such a cap, so there
/// it does nothing.
void cap_memory(std::int64_t more_bytes);

/// Runs the checks in a child that has 256 MB more memory, and 5 seconds of the processor (30 under AddressSanitizer).
void expect_under_caps(const std::function<void()>& checks);

/// Takes blocks from `take`, each size until it runs out, from `largest` down to `least` bytes.
template <class Take>
void exhaust(std::int64_t largest, std::int64_t least, Take take) {
    for (std::int64_t bytes = largest; bytes >= least; bytes /= 4) {
        while (take(bytes)) {
        }
    }
}

/// What has been allocated and not freed.
std::int64_t heap_bytes();

std::int64_t resident_bytes();

}  // namespace pixfuse::test
