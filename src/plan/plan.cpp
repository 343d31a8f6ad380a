#include "plan/plan.hpp"

#include <algorithm>

#include "plan/fold.hpp"
#include "plan/lower.hpp"
#include "plan/orient.hpp"
#include "plan/prune.hpp"
#include "plan/schedule.hpp"
#include "plan/split.hpp"
#include "plan/tabulate.hpp"

namespace pixfuse::plan {
namespace {

/// The stage that zeroes what a histogram stage adds to.
Step clearing(const Step& counting) {
    Step step;
    step.owner = counting.owner;
    step.outputs = counting.outputs;
    step.outputs.front().per_pixel = true;
    step.stage.outputs = counting.stage.outputs;
    step.stage.prologue = {{.opcode = ir::Opcode::constant, .dtype = DType::s64}};
    for (int channel = 0; channel < step.stage.outputs.front().channels; ++channel) {
        step.stage.stores.push_back({.channel = channel, .value = 0});
    }
    return step;
}

void simplify(ir::Stage& stage, const ir::Capabilities& backend) {
    prune(stage);
    tabulate(stage, backend);
    prune(stage);
}

Step make_step(const Call& call, Schedule& schedule, const StageId& id, std::span<const Target> targets,
               const ir::Capabilities& backend) {
    Step step = lower(call, schedule, id, targets, foldable_channels(call, schedule, id, targets), backend);
    simplify(step.stage, backend);
    if (step.source) {
        simplify(step.source->stage, backend);
        step.stage.source = {step.source, &step.source->stage};
    }
    orient(step, backend);
    return step;
}

}  // namespace

Plan make_plan(const Call& call, const ir::Capabilities& backend) {
    Schedule schedule(call);
    Plan plan;
    // Later stages go first, because lowering one is what tells the earlier ones which temporaries to write.
    while (const auto next = schedule.take_last()) {
        const auto& [id, targets] = *next;
        const Step whole = make_step(call, schedule, id, targets, backend);
        std::vector<Step> steps;
        for (const std::vector<Target>& part : split_channels(whole, targets, backend)) {
            steps.push_back(make_step(call, schedule, id, part, backend));
        }
        // A part with no core would be allowed to run in place, after the others had overwritten what it reads.
        if (steps.empty() || std::ranges::count(steps, nullptr, &Step::source) != 0) {
            steps = {whole};
        }
        if (id.sweep == ir::Sweep::histogram) {
            steps.push_back(clearing(whole));
        }
        plan.steps.insert(plan.steps.end(), steps.begin(), steps.end());
    }
    std::ranges::reverse(plan.steps);
    plan.temporaries = schedule.temporaries();
    return plan;
}

}  // namespace pixfuse::plan
