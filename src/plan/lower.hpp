#pragma once

// Turns a stage's nodes into scalar programs. Each channel becomes a value of its own, so picking, swapping and
// merging channels cost nothing.

#include <span>

#include "plan/schedule.hpp"

namespace pixfuse::plan {

/// Asks `schedule` for the temporaries that the stage reads.
PlannedStage lower(const Call& call, Schedule& schedule, const StageId& id, std::span<const Result> results,
                   int flattened_channels, const ir::Capabilities& backend);

}  // namespace pixfuse::plan
