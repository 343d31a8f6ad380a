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

/// For a child: it is killed once it has used the processor for so long.
void cap_processor_time(int seconds);

/// What has been allocated and not freed.
std::int64_t heap_bytes();

std::int64_t resident_bytes();

}  // namespace pixfuse::test
