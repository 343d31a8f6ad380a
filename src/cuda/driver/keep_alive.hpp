#pragma once

// Keeps what the GPU may still use after its owners have gone: until a stream has passed it, or a graph is destroyed.

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_set>

#include "cuda/driver/gpu.hpp"

namespace pixfuse::cuda {

using Kept = std::shared_ptr<const void>;

/// What one stream's work uses. Knowing when that is done takes an event, so one event serves many launches.
class KeptByStream {
public:
    /// For work that the stream has been given already. True if it is time to `hand_over`.
    bool add(const Kept& object);

    /// Keeps all that was added until the stream, which is not being captured, has passed this point.
    void hand_over(const Gpu& gpu, NativeStream stream);

private:
    /// Some of `objects_`, by a hash of their addresses, which spares most launches the lock.
    std::array<std::atomic<const void*>, 16> known_{};
    std::mutex mutex_;
    std::unordered_set<Kept> objects_;
};

/// Until the graph that `stream` is captured into, and all made from it, are destroyed and have finished.
void keep_with_graph(const Gpu& gpu, NativeStream stream, Kept object);

/// Lets go of what streams and graphs are done with.
void release_kept();

}  // namespace pixfuse::cuda
