#include "plan/orient.hpp"

#include <algorithm>
#include <cstddef>

namespace pixfuse::plan {
namespace {

using ir::Pattern;
using ir::Sweep;

bool uses_coordinates(const ir::Stage& stage) {
    return stage.has_regions || std::ranges::any_of(stage.sinks, ir::has_place);
}

bool runs_better_transposed(const ir::Stage& stage, const ir::Capabilities& backend) {
    if (stage.source || (!backend.transposes_coordinates && uses_coordinates(stage))) {
        return false;
    }
    if (!stage.stores.empty()) {
        return stage.outputs[stage.stores.front().output].pattern == Pattern::column;
    }
    const auto loads = [&](Pattern pattern) { return std::ranges::count(stage.loads, pattern, &ir::Access::pattern); };
    // Without tiles, only the totals of columns can be taken with neighbouring threads down them.
    const bool mixed = loads(Pattern::column) != 0 && loads(Pattern::row) != 0;
    if (!backend.projects_transposed && mixed && (stage.sweep == Sweep::rows || stage.sweep == Sweep::columns)) {
        return stage.sweep == Sweep::rows;
    }
    return stage.sweep != Sweep::integral && loads(Pattern::column) > loads(Pattern::row);
}

void swap_axes(Operand& operand, ir::Access& access) {
    operand.swapped = true;
    if (!access.sampling.plain()) {
        access = {.dtype = access.dtype,
                  .channels = access.channels,
                  .sampling = access.sampling.transposed(),
                  .stored_down = access.step != 0};
    }
    if (access.pattern == Pattern::row || access.pattern == Pattern::column) {
        access.pattern = access.pattern == Pattern::row ? Pattern::column : Pattern::row;
    }
}

}  // namespace

void orient(Step& step, const ir::Capabilities& backend) {
    ir::Stage& stage = step.stage;
    if (!runs_better_transposed(stage, backend)) {
        return;
    }
    step.swapped = true;
    stage.turned = uses_coordinates(stage);
    const bool projects = stage.sweep == Sweep::rows || stage.sweep == Sweep::columns;
    if (projects) {
        stage.sweep = stage.sweep == Sweep::rows ? Sweep::columns : Sweep::rows;
    }
    for (std::size_t i = 0; i < step.loads.size(); ++i) {
        swap_axes(step.loads[i], stage.loads[i]);
    }
    for (std::size_t i = 0; i < step.outputs.size(); ++i) {
        if (projects || step.outputs[i].per_pixel) {
            swap_axes(step.outputs[i], stage.outputs[i]);
        }
    }
}

}  // namespace pixfuse::plan
