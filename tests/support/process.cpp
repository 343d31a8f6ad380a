#include "support/process.hpp"

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <barrier>
#include <cstdio>
#include <fstream>
#include <thread>
#include <vector>

#include "base/sanitizer.hpp"

// A sanitizer has its own allocator.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace pixfuse::test {
namespace {

std::int64_t statm_bytes(int field) {
    std::ifstream file("/proc/self/statm");
    std::int64_t pages = 0;
    for (int i = 0; i <= field; ++i) {
        file >> pages;
    }
    return pages * sysconf(_SC_PAGESIZE);
}

void cap(int resource, std::int64_t value) {
    const rlimit limit{static_cast<rlim_t>(value), static_cast<rlim_t>(value)};
    ASSERT_EQ(setrlimit(resource, &limit), 0);
}

}  // namespace

int failures_on_threads(const std::function<bool(int)>& work) {
    std::atomic<int> failures = 0;
    std::barrier start(thread_count);
    std::vector<std::jthread> threads(thread_count);
    for (int t = 0; t < thread_count; ++t) {
        threads[t] = std::jthread([&, t] {
            start.arrive_and_wait();
            failures += work(t) ? 0 : 1;
        });
    }
    threads.clear();
    return failures;
}

bool holds_in_a_child(const std::function<bool()>& work) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        alarm(120);
        // An exception must not unwind into the parent's list of tests.
        const bool holds = [&]() noexcept { return work(); }();
        std::fflush(nullptr);
        _exit(holds && !testing::Test::HasFailure() ? 0 : 1);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

void cap_memory(std::int64_t more_bytes) {
    if (!address_sanitizer) {
        cap(RLIMIT_AS, statm_bytes(0) + more_bytes);
    }
}

void expect_under_caps(const std::function<void()>& checks) {
    EXPECT_TRUE(holds_in_a_child([&] {
        cap_memory(256 * mebibyte);
        cap(RLIMIT_CPU, address_sanitizer ? 30 : 5);
        checks();
        return true;
    }));
}

std::int64_t heap_bytes() {
    const struct mallinfo2 info = mallinfo2();
    return static_cast<std::int64_t>(__sanitizer_get_current_allocated_bytes != nullptr
                                         ? __sanitizer_get_current_allocated_bytes()
                                         : info.uordblks + info.hblkhd);
}

std::int64_t resident_bytes() { return statm_bytes(1); }

}  // namespace pixfuse::test
