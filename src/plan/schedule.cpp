#include "plan/schedule.hpp"

#include <algorithm>
#include <iterator>

#include "plan/access.hpp"

namespace pixfuse::plan {
namespace {

using graph::Kind;
using ir::Sweep;

bool has_finisher(Sweep sweep) { return sweep != Sweep::histogram && sweep != Sweep::integral; }

}  // namespace

Schedule::Schedule(const Call& call) : call_(call) {
    for (const Call::Entry& entry : call.entries) {
        int level = 0;
        for (const int input : entry.inputs) {
            level = input == Call::none ? level : std::max(level, levels_[input]);
        }
        levels_.push_back(entry.node->form.kind == Kind::sink || entry.node->form.kind == Kind::core ? level + 1
                                                                                                     : level);
        homes_.push_back(find_home(static_cast<int>(homes_.size())));
    }
    for (int root = 0; root < std::ssize(call.roots); ++root) {
        add_root(root);
    }
}

std::optional<StageId> Schedule::find_home(int entry) const {
    const graph::Form& form = call_.node(entry).form;
    if (form.kind == Kind::sink) {
        return StageId{levels_[entry], call_.entries[entry].slot, form.sweep,
                       form.sweep == Sweep::histogram ? entry : Call::none,
                       form.sweep == Sweep::integral ? call_.node(entry).shape.channels : 0};
    }
    std::optional<StageId> home;
    for (const int input : call_.entries[entry].inputs) {
        if (input == Call::none || call_.node(input).form.extent == graph::Extent::number) {
            continue;
        }
        const std::optional<StageId>& next = homes_[input];
        if (form.kind == Kind::reindexed || form.kind == Kind::core || !next || !has_finisher(next->sweep) ||
            (home && home != next)) {
            return {};
        }
        home = next;
    }
    return home;
}

void Schedule::add_root(int index) {
    const Call::Root& root = call_.roots[index];
    Target target{root.entry, {.from = Operand::From::root, .index = index}, root.access, root.saturates};
    const std::optional<StageId>& home = homes_[root.entry];
    if (home && (has_finisher(home->sweep) || root.access.dtype == call_.node(root.entry).form.dtype)) {
        add_to_home(target);
    } else {
        target.is_store = true;
        stages_[{levels_[root.entry] + 1, root.domain}].push_back(target);
    }
}

void Schedule::add_to_home(Target target) {
    target.destination.per_pixel = false;
    stages_[*homes_[target.entry]].push_back(target);
}

int Schedule::temporary_for(int entry, int domain) {
    const auto index = static_cast<int>(std::ranges::find(temporaries_, entry) - temporaries_.begin());
    if (index == std::ssize(temporaries_)) {
        temporaries_.push_back(entry);
        const graph::Node& node = call_.node(entry);
        Target target{entry,
                      {.from = Operand::From::temporary, .index = index},
                      packed_access(node.form.dtype, node.shape.channels)};
        if (node.form.kind == Kind::core || node.form.kind == Kind::load) {
            target.is_store = true;
            stages_[{levels_[entry], node.form.kind == Kind::core ? call_.entries[entry].slot : domain, Sweep::image,
                     entry}]
                .push_back(target);
        } else {
            add_to_home(target);
        }
    }
    return index;
}

std::optional<std::pair<StageId, std::vector<Target>>> Schedule::take_last() {
    if (stages_.empty()) {
        return {};
    }
    const auto last = std::prev(stages_.end());
    std::pair<StageId, std::vector<Target>> stage = *last;
    if (stage.first.sweep == Sweep::histogram && stage.second.size() > 1) {
        // A histogram stage has one output, so one that is wanted in two places is counted twice.
        stage.second = {last->second.back()};
        last->second.pop_back();
    } else {
        stages_.erase(last);
    }
    return stage;
}

}  // namespace pixfuse::plan
