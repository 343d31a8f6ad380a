#include "runtime/lock.hpp"

#include <pthread.h>

namespace pixfuse::detail {
namespace {

std::mutex mutex;

[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });

}  // namespace

std::unique_lock<std::mutex> lock_caches() { return std::unique_lock(mutex); }

}  // namespace pixfuse::detail
