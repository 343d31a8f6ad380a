#pragma once

// Runs a stage over the transposed domain where that follows its memory better: back ends transpose loads through
// tiles, but not stores, and a stage whose operands are all transposed needs no tiles at all.

#include "plan/plan.hpp"

namespace pixfuse::plan {

void orient(PlannedStage& planned, const ir::Capabilities& backend);

}  // namespace pixfuse::plan
