#include "plan/fold.hpp"

#include <algorithm>
#include <set>

namespace pixfuse::plan {
namespace {

using graph::Extent;
using graph::Kind;

class Folding {
public:
    Folding(const Call& call, const Schedule& schedule, int owner) : call_(call), schedule_(schedule), owner_(owner) {}

    bool allows(const Target& target) {
        return (!target.is_store || (target.access.packed() && has_channels(target.access.channels))) &&
               allows(target.entry, !target.is_store);
    }

    [[nodiscard]] int channels() const { return std::max(channels_, 1); }

private:
    bool has_channels(int count) {
        channels_ = channels_ == 0 ? count : channels_;
        return channels_ == count;
    }

    bool allows(int entry, bool in_finisher) {
        // One refusal ends the walk, so whatever has been seen before was allowed.
        if (entry == Call::none || !seen_.emplace(entry, in_finisher).second) {
            return true;
        }
        const auto& [node, inputs, slot] = call_.entries[entry];
        const graph::Form& form = node->form;
        if (in_finisher && form.kind == Kind::sink) {
            return form.index != 0 && has_channels(node->input(0).shape.channels) && allows(inputs[0], false);
        }
        if (!in_finisher) {
            if (form.extent != Extent::pixels) {
                return node->shape.channels == 1;
            }
            if (form.kind == Kind::load) {
                return call_.loads[slot].access.packed() && has_channels(node->shape.channels);
            }
            if (schedule_.is_kept(entry) && entry != owner_) {
                return has_channels(node->shape.channels);
            }
            if (form.kind != Kind::pointwise || schedule_.home(entry)) {
                return false;
            }
        }
        return std::ranges::all_of(inputs, [&](int input) { return allows(input, in_finisher); });
    }

    const Call& call_;
    const Schedule& schedule_;
    int owner_;
    std::set<std::pair<int, bool>> seen_;
    int channels_ = 0;
};

}  // namespace

int foldable_channels(const Call& call, const Schedule& schedule, const StageId& id, std::span<const Target> targets) {
    Folding folding(call, schedule, id.owner);
    const bool allowed = id.sweep == ir::Sweep::image && !call.has_long_rows && !call.has_regions(id.domain) &&
                         std::ranges::all_of(targets, [&](const Target& target) { return folding.allows(target); });
    return allowed ? folding.channels() : 1;
}

}  // namespace pixfuse::plan
