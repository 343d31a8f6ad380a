#include "plan/schedule.hpp"

#include <algorithm>
#include <iterator>

#include "plan/access.hpp"

namespace pixfuse::plan {
namespace {

using graph::Kind;

bool has_finalize(graph::Grouping grouping) { return grouping < graph::Grouping::bin; }

}  // namespace

Schedule::Schedule(const Call& call, const ir::Capabilities& backend) : call_(call), cuts_(call, backend) {
    for (const Call::Entry& entry : call.entries) {
        int level = 0;
        for (const int input : entry.inputs) {
            level = input == Call::none ? level : std::max(level, levels_[input]);
        }
        const auto index = static_cast<int>(levels_.size());
        const Kind kind = entry.node->form.kind;
        const bool needs_stage =
            kind >= Kind::reduction && kind != Kind::reindexed && !call.is_stencil(index, backend.stencil_reach);
        levels_.push_back(needs_stage ? level + 2 : level);
        homes_.push_back(find_home(index));
        levels_.back() += is_kept(index) && !homes_.back() ? 2 : 0;
    }
    for (int root = 0; root < std::ssize(call.roots); ++root) {
        add_root(root);
    }
}

std::optional<StageId> Schedule::find_home(int entry) const {
    const graph::Form& form = call_.node(entry).form;
    if (form.kind == Kind::reduction) {
        return StageId{levels_[entry], call_.entries[entry].slot, form.grouping,
                       form.grouping == graph::Grouping::bin ? entry : Call::none,
                       form.grouping == graph::Grouping::prefix ? call_.node(entry).shape.channels : 0};
    }
    std::optional<StageId> home;
    for (const int input : call_.entries[entry].inputs) {
        if (input == Call::none || call_.node(input).form.extent == graph::Extent::number) {
            continue;
        }
        const std::optional<StageId>& next = homes_[input];
        if (form.kind > Kind::reduction || !next || is_kept(input) || !has_finalize(next->grouping) ||
            (home && home != next)) {
            return {};
        }
        home = next;
    }
    return home;
}

void Schedule::add_root(int index) {
    const Call::Root& root = call_.roots[index];
    Result result{root.entry, {.from = Location::From::root, .index = index}, root.access, root.saturates};
    const std::optional<StageId>& home = homes_[root.entry];
    if (home && (has_finalize(home->grouping) || root.access.dtype == call_.node(root.entry).form.dtype)) {
        add_to_home(result);
    } else {
        const int domain = call_.is_halving(root.entry) ? call_.entries[root.entry].slot : root.domain;
        stages_[{levels_[root.entry] + 2, domain}].push_back(as_store(result));
    }
}

Result Schedule::as_store(Result result) const {
    result.is_store = true;
    if (call_.is_halving(result.entry)) {
        const auto& by = std::get<Reindex>(call_.node(result.entry).payload);
        const auto pairing = [](std::int64_t step) { return step == 2 ? ir::Pairing::even : ir::Pairing::none; };
        result.access.sampling = {pairing(by.right.x), pairing(by.down.y)};
        result.entry = call_.entries[result.entry].inputs[0];
    }
    return result;
}

void Schedule::add_to_home(Result result) {
    result.destination.per_pixel = false;
    stages_[*homes_[result.entry]].push_back(result);
}

int Schedule::temporary_for(int entry) {
    const auto index = temporary_index_.find(temporaries_, entry, std::hash<int>());
    if (index == std::ssize(temporaries_)) {
        temporaries_.push_back(entry);
        const graph::Node& node = call_.node(entry);
        Result result{entry,
                      {.from = Location::From::temporary, .index = index},
                      packed_access(stored_as(node.form.dtype), node.shape.channels)};
        if (homes_[entry]) {
            add_to_home(result);
        } else {
            stages_[{levels_[entry] + 1, Call::none, graph::Grouping::image, entry}].push_back(as_store(result));
        }
    }
    return index;
}

std::optional<std::pair<StageId, std::vector<Result>>> Schedule::take_last() {
    if (stages_.empty()) {
        return {};
    }
    const auto last = std::prev(stages_.end());
    std::vector<Result>& waiting = last->second;
    // A histogram stage has one output, so one that is wanted in two places is counted twice.
    const auto least = last->first.grouping == graph::Grouping::bin ? waiting.end() - 1 : waiting.begin();
    auto first = waiting.end();
    cuts_.start_stage();
    while (first != least && cuts_.add_result(first[-1].entry, first[-1].is_store)) {
        --first;
    }
    std::pair stage{last->first, std::vector(first, waiting.end())};
    waiting.erase(first, waiting.end());
    if (waiting.empty()) {
        stages_.erase(last);
    }
    return stage;
}

}  // namespace pixfuse::plan
