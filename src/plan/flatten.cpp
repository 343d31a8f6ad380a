// Where nothing in a stage tells channels apart, an interleaved image is one channel that is that many times as wide.
// The program is then shorter, and the CPU has nothing to shuffle.

#include <algorithm>
#include <set>

#include "plan/passes.hpp"

namespace pixfuse::plan {
namespace {

using graph::Extent;
using graph::Kind;

class Flattening {
public:
    Flattening(const Call& call, const Schedule& schedule, int owner, int reach)
        : call_(call), schedule_(schedule), owner_(owner), reach_(reach) {}

    bool allows(const Result& result) {
        return (!result.is_store ||
                (result.access.packed() && result.access.sampling.plain() && has_channels(result.access.channels))) &&
               allows(result.entry, !result.is_store);
    }

    [[nodiscard]] int channels() const { return std::max(channels_, 1); }

private:
    bool has_channels(int count) {
        channels_ = channels_ == 0 ? count : channels_;
        return channels_ == count;
    }

    bool allows(int entry, bool in_finalize) {
        // One refusal ends the search, so whatever has been seen before was allowed.
        if (entry == Call::none || !seen_.emplace(entry, in_finalize).second) {
            return true;
        }
        const auto& [node, inputs, slot] = call_.entries[entry];
        const graph::Form& form = node->form;
        if (in_finalize && form.kind == Kind::reduction) {
            return form.index != 0 && has_channels(node->input(0).shape.channels) && allows(inputs[0], false);
        }
        if (!in_finalize) {
            if (form.extent != Extent::pixels) {
                return node->shape.channels == 1;
            }
            if (form.kind == Kind::load) {
                return call_.loads[slot].access.packed() && has_channels(node->shape.channels);
            }
            if (schedule_.is_kept(entry) && entry != owner_) {
                return has_channels(node->shape.channels);
            }
            if (call_.is_stencil(entry, reach_)) {
                // A stencil's halo is then as many times as wide.
                return node->shape.channels <= 4 && has_channels(node->shape.channels) && allows(inputs[0], false);
            }
            if (form.kind != Kind::pointwise || schedule_.home(entry)) {
                return false;
            }
        }
        return std::ranges::all_of(inputs, [&](int input) { return allows(input, in_finalize); });
    }

    const Call& call_;
    const Schedule& schedule_;
    int owner_;
    int reach_;
    std::set<std::pair<int, bool>> seen_;
    int channels_ = 0;
};

}  // namespace

int flattenable_channels(const Call& call, const Schedule& schedule, const StageId& id, std::span<const Result> results,
                         const ir::Capabilities& backend) {
    Flattening flattening(call, schedule, id.owner, backend.stencil_reach);
    const bool allowed = id.grouping == graph::Grouping::image && !call.has_long_rows && !call.has_regions(id.domain) &&
                         std::ranges::all_of(results, [&](const Result& result) { return flattening.allows(result); });
    return allowed ? flattening.channels() : 1;
}

}  // namespace pixfuse::plan
