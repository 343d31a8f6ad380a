#include "plan/plan.hpp"

#include <algorithm>

#include "plan/passes.hpp"

namespace pixfuse::plan {
namespace {

/// The stage that zeroes what a histogram stage adds to.
PlannedStage clearing(const PlannedStage& counting) {
    ir::MapReduceStage stage;
    stage.outputs = ir::common(counting.stage).outputs;
    stage.prologue = {{.opcode = ir::Opcode::constant, .dtype = DType::s64}};
    for (int channel = 0; channel < stage.outputs.front().channels; ++channel) {
        stage.stores.push_back({.channel = channel, .value = 0});
    }
    PlannedStage planned;
    planned.stage = stage;
    planned.owner = counting.owner;
    planned.own.outputs = counting.own.outputs;
    planned.own.outputs.front().per_pixel = true;
    return planned;
}

template <class Kind>
void simplify(Kind& stage, const ir::Capabilities& backend) {
    prune(stage);
    tabulate(stage, backend);
    prune(stage);
    if constexpr (ir::HasInput<Kind>) {
        simplify(stage.input, backend);
    }
}

PlannedStage plan_stage(const Call& call, Schedule& schedule, const StageId& id, std::span<const Result> results,
                        const ir::Capabilities& backend) {
    PlannedStage planned =
        lower(call, schedule, id, results, flattenable_channels(call, schedule, id, results, backend), backend);
    std::visit(
        [&](auto& stage) {
            simplify(stage, backend);
            cut_into_phases(stage, ir::prologue_uses(stage));
        },
        planned.stage);
    orient(planned, backend);
    ir::verify(planned.stage);
    return planned;
}

}  // namespace

Plan make_plan(const Call& call, const ir::Capabilities& backend) {
    Schedule schedule(call, backend);
    Plan plan;
    // Later stages go first, because lowering one is what tells the earlier ones which temporaries to write.
    while (const auto next = schedule.take_last()) {
        const auto& [id, results] = *next;
        const PlannedStage whole = plan_stage(call, schedule, id, results, backend);
        std::vector<PlannedStage> parts;
        for (const std::vector<Result>& part : split_channels(whole, results, backend)) {
            parts.push_back(plan_stage(call, schedule, id, part, backend));
        }
        // A part with no window would be allowed to run in place, after the others had overwritten what it reads.
        if (parts.empty() || std::ranges::count(parts, Call::none, &PlannedStage::neighbourhood) != 0) {
            parts = {whole};
        }
        if (id.grouping == graph::Grouping::bin) {
            parts.push_back(clearing(whole));
        }
        plan.stages.insert(plan.stages.end(), parts.begin(), parts.end());
    }
    std::ranges::reverse(plan.stages);
    plan.temporaries = schedule.temporaries();
    return plan;
}

}  // namespace pixfuse::plan
