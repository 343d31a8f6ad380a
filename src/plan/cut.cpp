#include "plan/cut.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

namespace pixfuse::plan {
namespace {

using graph::Kind;

/// In operations on one channel. It allows 32 images, 256 numbers or 64 results.
constexpr int stage_budget = 4096;
constexpr int image_cost = 128;
constexpr int number_cost = 16;
constexpr int result_cost = 64;
constexpr int loaded_channel_cost = 16;

}  // namespace

Cuts::Cuts(const Call& call, const ir::Capabilities& backend)
    : call_(call),
      reach_(backend.stencil_reach),
      kept_(call.entries.size()),
      last_user_(call.entries.size()),
      met_in_(call.entries.size()) {
    std::vector<bool> listed;
    for (int entry = 0; entry < std::ssize(call.entries); ++entry) {
        const auto& [node, inputs, slot] = call.entries[entry];
        bool in_list = node->form.kind == Kind::load && call.loads[slot].source->list;
        for (const int input : inputs) {
            if (input != Call::none) {
                last_user_[input] = entry;
                in_list = in_list || (listed[input] && is_arithmetic(entry));
            }
        }
        listed.push_back(in_list);
        can_keep_.push_back(is_arithmetic(entry) && node->form.extent != graph::Extent::number && !in_list);
    }
    cut_stencils();
    std::int64_t all_so_far = 0;
    for (int entry = 0; entry < std::ssize(call.entries); ++entry) {
        all_so_far += own_cost(entry);
        // This counts a shared value once for each use, and the other bound counts too many. They spare most
        // traversals.
        int bound = own_cost(entry);
        for (const int input : call.entries[entry].inputs) {
            bound += input == Call::none || is_read(entry) ? 0 : is_read(input) ? own_cost(input) : bounds_[input];
        }
        bound = static_cast<int>(std::min<std::int64_t>(bound, all_so_far));
        bounds_.push_back(bound > stage_budget ? fit(entry) : bound);
    }
}

bool Cuts::is_arithmetic(int entry) const {
    const Kind kind = call_.node(entry).form.kind;
    return kind == Kind::pointwise || kind == Kind::channel || kind == Kind::merge || call_.is_stencil(entry, reach_);
}

void Cuts::cut_stencils() {
    struct Reach {
        int y = 0;
        int x = 0;
    };
    std::vector<Reach> reaches(call_.entries.size());
    for (int entry = 0; entry < std::ssize(call_.entries); ++entry) {
        const auto& [node, inputs, slot] = call_.entries[entry];
        Reach& reach = reaches[entry];
        for (const int input : inputs) {
            if (input != Call::none && is_arithmetic(entry) && !kept_[input]) {
                reach = {std::max(reach.y, reaches[input].y), std::max(reach.x, reaches[input].x)};
            }
        }
        if (call_.is_stencil(entry, reach_)) {
            const Reach own{node->footprint().reach_y(), node->footprint().reach_x()};
            kept_[inputs[0]] = kept_[inputs[0]] || std::max(reach.y + own.y, reach.x + own.x) > reach_;
            reach = kept_[inputs[0]] ? own : Reach{reach.y + own.y, reach.x + own.x};
        } else if (node->form.kind == Kind::footprint && node->footprint().taps.size() > 9) {
            // A footprint stage may compute its input again for each tap.
            kept_[inputs[0]] = can_keep_[inputs[0]];
        }
    }
}

bool Cuts::is_read(int entry) const { return kept_[entry] || !is_arithmetic(entry); }

int Cuts::own_cost(int entry) const {
    const graph::Node& node = call_.node(entry);
    if (graph::number_of(node) != nullptr) {
        return node.form.kind == Kind::number ? number_cost : 0;
    }
    if (node.form.kind == Kind::footprint && !is_read(entry)) {
        const ir::Footprint& footprint = node.footprint();
        const int numbers = footprint.is_compiled ? 0 : std::ranges::max(footprint.taps, {}, &ir::Tap::weight).weight;
        return static_cast<int>(footprint.taps.size()) * node.shape.channels + number_cost * numbers;
    }
    return is_read(entry) ? std::max(image_cost, loaded_channel_cost * node.shape.channels) : node.shape.channels;
}

int Cuts::visit(int entry, bool through_reductions) {
    if (entry == Call::none || std::exchange(met_in_[entry], traversal_) == traversal_) {
        return 0;
    }
    met_.push_back(entry);
    const bool is_own_reduction = through_reductions && call_.node(entry).form.kind == Kind::reduction;
    int cost = is_own_reduction ? call_.node(entry).shape.channels : own_cost(entry);
    if (is_own_reduction || !is_read(entry)) {
        for (const int input : call_.entries[entry].inputs) {
            cost += visit(input, through_reductions && !is_own_reduction);
        }
    }
    return cost;
}

int Cuts::cost_of(int entry) {
    start_stage();
    return visit(entry);
}

int Cuts::fit(int entry) {
    int cost = cost_of(entry);
    while (cost > stage_budget) {
        // First the earliest costly value that is needed again later, or each of its users would need a stage.
        std::vector<int> candidates;
        std::ranges::copy_if(met_, std::back_inserter(candidates), [&](int under) {
            return under != entry && can_keep_[under] && !kept_[under] && last_user_[under] > entry &&
                   bounds_[under] >= stage_budget / 8;
        });
        std::ranges::sort(candidates);
        const auto shared = std::ranges::find_if(
            candidates, [&](int under) { return (bounds_[under] = cost_of(under)) >= stage_budget / 8; });
        int chosen = shared == candidates.end() ? Call::none : *shared;
        for (const int input : call_.entries[entry].inputs) {
            if (shared == candidates.end() && input != Call::none && can_keep_[input] && !kept_[input] &&
                (chosen == Call::none || bounds_[input] > bounds_[chosen])) {
                chosen = input;
            }
        }
        if (chosen == Call::none) {
            break;
        }
        kept_[chosen] = true;
        cost = cost_of(entry);
    }
    return cost;
}

void Cuts::start_stage() {
    ++traversal_;
    met_.clear();
    stage_cost_ = 0;
}

bool Cuts::add_result(int entry, bool is_store) {
    int cost = visit(entry, !is_store);
    if (kept_[entry] && !is_store) {
        // This is the stage that computes it.
        for (const int input : call_.entries[entry].inputs) {
            cost += visit(input, true);
        }
    }
    // A result that adds little shares the pass even of one that fills it.
    const bool is_first = stage_cost_ == 0;
    stage_cost_ += is_first ? std::clamp(cost, result_cost, stage_budget / 2) : cost + result_cost;
    return is_first || stage_cost_ <= stage_budget;
}

}  // namespace pixfuse::plan
