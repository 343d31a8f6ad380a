#pragma once

// The passes that plan.cpp runs on each stage, in order. The file of each says why it exists.

#include "plan/schedule.hpp"

namespace pixfuse::plan {

/// How many channels the stage can take as pixels: those of its images, or 1.
int flattenable_channels(const Call& call, const Schedule& schedule, const StageId& id, std::span<const Result> results,
                         const ir::Capabilities& backend);

/// Asks `schedule` for the temporaries that the stage reads.
PlannedStage lower(const Call& call, Schedule& schedule, const StageId& id, std::span<const Result> results,
                   int flattened_channels, const ir::Capabilities& backend);

/// What `uses` need of `program`, with them renumbered.
ir::Program needed_part(const ir::Program& program, std::span<ir::Value* const> uses);

template <class Kind>
void prune(Kind& stage) {
    stage.prologue = needed_part(stage.prologue, ir::prologue_uses(stage));
    if constexpr (std::derived_from<Kind, ir::ReducingStage>) {
        std::vector<ir::Value*> results;
        results.reserve(stage.results.size());
        for (ir::Store& result : stage.results) {
            results.push_back(&result.value);
        }
        stage.finalize = needed_part(stage.finalize, results);
    }
}

/// `uses` are the stage's `prologue_uses`. The values in `wanted` get a table however little they cost.
void tabulate(ir::Stage& stage, std::span<ir::Value* const> uses, const ir::Capabilities& backend,
              std::span<const ir::Value> wanted = {});

template <class Kind>
void tabulate(Kind& stage, const ir::Capabilities& backend) {
    tabulate(stage, ir::prologue_uses(stage), backend);
}

/// A histogram can count the bytes themselves and look up only the counters, which makes any table worth having.
void tabulate(ir::HistogramStage& stage, const ir::Capabilities& backend);

/// Replaces the prologue's `neighbor` instructions with `Stage::stencil`. `uses` are the stage's `prologue_uses`.
void cut_into_phases(ir::Stage& stage, std::span<ir::Value* const> uses);

void orient(PlannedStage& planned, const ir::Capabilities& backend);

/// The results of each part of `whole`, which was lowered from `results`. None if it is better as it is.
std::vector<std::vector<Result>> split_channels(const PlannedStage& whole, std::span<const Result> results,
                                                const ir::Capabilities& backend);

}  // namespace pixfuse::plan
