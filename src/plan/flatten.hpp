#pragma once

// Where nothing in a stage tells channels apart, an interleaved image is one channel that is that many times as wide.
// The program is then shorter, and the CPU has nothing to shuffle.

#include <span>

#include "plan/schedule.hpp"

namespace pixfuse::plan {

/// How many channels the stage can take as pixels: those of its images, or 1.
int flattenable_channels(const Call& call, const Schedule& schedule, const StageId& id,
                         std::span<const Result> results);

}  // namespace pixfuse::plan
