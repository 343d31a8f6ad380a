#include "cuda/driver/keep_alive.hpp"

#include <cstdint>
#include <list>
#include <vector>

#include "cuda/driver/event.hpp"

namespace pixfuse::cuda {
namespace {

constexpr std::size_t objects_for_each_event = 64;

struct Batch {
    explicit Batch(const Gpu& gpu) : done(gpu, event_disable_timing) {}

    OwnedEvent done;
    std::unordered_set<Kept> objects;
};

/// A graph's callback may neither call CUDA nor wait for it, so it only leaves its object here, under a lock of its
/// own.
struct Waiting {
    std::mutex batches_mutex;
    std::list<Batch> batches;
    std::mutex orphans_mutex;
    std::vector<std::unique_ptr<Kept>> orphans;
};

Waiting& waiting() {
    static Waiting& instance = *new Waiting;
    return instance;
}

void adopt_orphan(void* held) {
    const std::lock_guard lock(waiting().orphans_mutex);
    waiting().orphans.emplace_back(static_cast<Kept*>(held));
}

}  // namespace

bool KeptByStream::add(const Kept& object) {
    std::atomic<const void*>& known = known_[reinterpret_cast<std::uintptr_t>(object.get()) * 0x9e3779b97f4a7c15 >> 60];
    if (known == object.get()) {
        return false;
    }
    const std::lock_guard lock(mutex_);
    objects_.insert(object);
    known = object.get();
    return objects_.size() >= objects_for_each_event;
}

void KeptByStream::hand_over(const Gpu& gpu, NativeStream stream) {
    std::list<Batch> one;
    {
        const std::lock_guard lock(mutex_);
        if (objects_.empty()) {
            return;
        }
        // Before the event, so that it follows every launch that found its object known.
        for (std::atomic<const void*>& known : known_) {
            known = nullptr;
        }
        one.emplace_back(gpu).done.record(stream);
        one.back().objects.swap(objects_);
    }
    release_kept();
    const std::lock_guard lock(waiting().batches_mutex);
    waiting().batches.splice(waiting().batches.end(), one);
}

void keep_with_graph(const Gpu& gpu, NativeStream stream, Kept object) {
    const InContext api(gpu);
    int status = 0;
    Graph graph = nullptr;
    check(api->cuStreamGetCaptureInfo(stream, &status, nullptr, &graph, nullptr, nullptr), "query the capture");
    check(status == capture_active ? success : error_capture_invalidated, "add to the graph");
    auto held = std::make_unique<Kept>(std::move(object));
    UserObject owner = nullptr;
    check(api->cuUserObjectCreate(&owner, held.get(), adopt_orphan, 1, user_object_no_destructor_sync),
          "tie memory to the graph");
    (void)held.release();  // NOLINT(bugprone-unused-return-value): the user object owns it now.
    check(api->cuGraphRetainUserObject(graph, owner, 1, user_object_move), "tie memory to the graph");
}

void release_kept() {
    // Destroyed after the locks are released.
    std::vector<std::unique_ptr<Kept>> orphans;
    std::list<Batch> finished;
    auto& [batches_mutex, batches, orphans_mutex, all_orphans] = waiting();
    {
        const std::lock_guard lock(orphans_mutex);
        orphans.swap(all_orphans);
    }
    const std::lock_guard lock(batches_mutex);
    while (!batches.empty() && !batches.front().done.is_pending()) {
        finished.splice(finished.end(), batches, batches.begin());
    }
    // One stream that is held up must not keep the others' batches waiting behind its own.
    if (!batches.empty()) {
        batches.splice(batches.end(), batches, batches.begin());
    }
}

}  // namespace pixfuse::cuda
