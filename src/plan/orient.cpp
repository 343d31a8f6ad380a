// Runs a stage over the transposed domain where that follows its memory better: back ends transpose loads through
// tiles, but not stores, and a stage whose operands are all transposed needs no tiles at all.

#include <algorithm>
#include <cstddef>

#include "plan/passes.hpp"

namespace pixfuse::plan {
namespace {

using ir::Pattern;
using Lines = ir::ProjectionStage::Lines;

std::ptrdiff_t loads_with(Pattern pattern, const ir::Stage& stage) {
    return std::ranges::count(stage.loads, pattern, &ir::Access::pattern);
}

bool is_mostly_transposed(const ir::Stage& stage) {
    return loads_with(Pattern::column, stage) > loads_with(Pattern::row, stage);
}

/// Each of these tells whether its stage runs better transposed, and if so changes what is that kind's own.
struct Transposes {
    const ir::Capabilities& backend;

    bool items(ir::Items& items, bool better, bool has_places) const {
        const bool has_coordinates = has_places || items.are_regions;
        better = better && (!has_coordinates || backend.transposes_coordinates);
        items.transposed = better && has_coordinates;
        return better;
    }

    bool operator()(ir::MapReduceStage& stage) const {
        const bool better = stage.stores.empty()
                                ? is_mostly_transposed(stage)
                                : stage.outputs[stage.stores.front().output].pattern == Pattern::column;
        return items(stage.items, better, std::ranges::any_of(stage.accumulators, ir::has_place));
    }

    bool operator()(ir::HistogramStage& stage) const { return items(stage.items, is_mostly_transposed(stage), false); }

    bool operator()(ir::ProjectionStage& stage) const {
        // Without tiles, only the totals of columns can be taken with neighbouring threads down them.
        const bool mixed = loads_with(Pattern::column, stage) != 0 && loads_with(Pattern::row, stage) != 0;
        const bool better =
            mixed && !backend.projects_transposed ? stage.lines == Lines::rows : is_mostly_transposed(stage);
        stage.lines = better == (stage.lines == Lines::rows) ? Lines::columns : Lines::rows;
        return better;
    }

    bool operator()(ir::ScanStage& /*stage*/) const { return false; }
    bool operator()(ir::WindowStage& /*stage*/) const { return false; }
    bool operator()(ir::FootprintStage& /*stage*/) const { return false; }
    bool operator()(ir::ResizeStage& /*stage*/) const { return false; }
};

void swap_axes(Location& location, ir::Access& access) {
    location.transposed = true;
    if (!access.sampling.plain()) {
        access = {.dtype = access.dtype,
                  .channels = access.channels,
                  .sampling = access.sampling.transposed(),
                  .stored_transposed = access.step != 0 && access.sampling.packing == ir::Packing::none};
    }
    if (access.pattern == Pattern::row || access.pattern == Pattern::column) {
        access.pattern = access.pattern == Pattern::row ? Pattern::column : Pattern::row;
    }
}

}  // namespace

void orient(PlannedStage& planned, const ir::Capabilities& backend) {
    planned.transposed = !ir::common(planned.stage).stencil.is_used && std::visit(Transposes{backend}, planned.stage);
    if (!planned.transposed) {
        return;
    }
    ir::Stage& stage = std::visit([](ir::Stage& any) -> ir::Stage& { return any; }, planned.stage);
    for (std::size_t i = 0; i < stage.loads.size(); ++i) {
        swap_axes(planned.own.loads[i], stage.loads[i]);
    }
    for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
        if (planned.own.outputs[i].per_pixel || std::holds_alternative<ir::ProjectionStage>(planned.stage)) {
            swap_axes(planned.own.outputs[i], stage.outputs[i]);
        }
    }
}

}  // namespace pixfuse::plan
