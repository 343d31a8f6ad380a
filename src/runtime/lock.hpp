#pragma once

#include <mutex>

namespace pixfuse::detail {

/// Guards the runtime's caches, each for a few instructions. `fork` waits for it, so a child never finds it held.
std::unique_lock<std::mutex> lock_caches();

}  // namespace pixfuse::detail
