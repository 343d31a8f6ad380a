#pragma once

// Cuts a wide window of many channels into stages of a few each. A GPU's thread keeps the results of all channels in
// registers, and with too many it cannot share a window's sums between neighbouring pixels.

#include <span>
#include <vector>

#include "plan/schedule.hpp"

namespace pixfuse::plan {

/// The results of each part of `whole`, which was lowered from `results`. None if it is better as it is.
std::vector<std::vector<Result>> split_channels(const PlannedStage& whole, std::span<const Result> results,
                                                const ir::Capabilities& backend);

}  // namespace pixfuse::plan
