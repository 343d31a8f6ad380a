#include "runtime/plan_cache.hpp"

#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <unordered_map>

#include "runtime/lock.hpp"

namespace pixfuse::detail {
namespace {

struct KeyHash {
    using is_transparent = void;
    /// Keys are whole words. Their products do not wait for each other, which makes this several times quicker than
    /// the standard hash; a collision only costs a comparison.
    std::size_t operator()(std::string_view key) const {
        std::uint64_t hash = 0;
        for (std::size_t at = 0; at < key.size(); at += sizeof hash) {
            std::uint64_t word = 0;
            std::memcpy(&word, &key[at], sizeof word);
            hash = std::rotl(hash, 13) + word * 0x9e3779b97f4a7c15;
        }
        return hash;
    }
};

using Generation = std::unordered_map<std::string, std::shared_ptr<const Executable>, KeyHash, std::equal_to<>>;

constexpr std::size_t generation_size = 1024;

/// A plan counts once, and once more for every thousand instructions, so that large ones take no more memory in all.
std::size_t weight_of(const plan::Plan& plan) {
    std::size_t instructions = 0;
    const auto count = [&]<class Kind>(const Kind& stage) {
        instructions += stage.prologue.size();
        if constexpr (std::derived_from<Kind, ir::ReducingStage>) {
            instructions += stage.finalize.size();
        }
        if constexpr (ir::HasInput<Kind>) {
            instructions += stage.input.prologue.size();
        }
    };
    for (const plan::PlannedStage& planned : plan.stages) {
        std::visit(count, planned.stage);
    }
    return 1 + instructions / 1000;
}

/// A full young generation becomes the old one, and whatever is not used again before the next turn is dropped.
struct Cache {
    Generation young;
    Generation old;
    std::size_t young_weight = 0;
};

}  // namespace

std::shared_ptr<const Executable> executable_for(plan::Call& call, const ir::Backend& backend, Device device) {
    call.key.push_back(device.is_cuda() ? device.index + 1 : 0);
    const std::string_view key(reinterpret_cast<const char*>(call.key.data()), call.key.size() * sizeof(std::uint64_t));

    Generation dropped;
    auto lock = lock_caches();
    static Cache& cache = *new Cache;
    if (const auto found = cache.young.find(key); found != cache.young.end()) {
        return found->second;
    }
    std::shared_ptr<const Executable> executable;
    if (const auto found = cache.old.find(key); found != cache.old.end()) {
        executable = found->second;
    } else {
        lock.unlock();
        auto made = std::make_shared<Executable>();
        made->plan = plan::make_plan(call, backend.capabilities());
        for (const plan::PlannedStage& planned : made->plan.stages) {
            made->kernels.push_back(backend.make_kernel(planned.stage));
        }
        executable = made;
        lock.lock();
    }
    if (cache.young_weight >= generation_size) {
        cache.young_weight = 0;
        dropped = std::exchange(cache.old, std::exchange(cache.young, {}));
    }
    cache.young_weight += weight_of(executable->plan);
    cache.young.emplace(key, executable);
    return executable;
}

}  // namespace pixfuse::detail
