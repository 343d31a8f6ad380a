#pragma once

// A costly function of one u8 becomes a table of 256 entries, which the kernel fills with the same instructions.

#include "ir/capabilities.hpp"
#include "ir/stage.hpp"

namespace pixfuse::plan {

/// `uses` are the stage's `prologue_uses`. The values in `wanted` get a table however little they cost.
void tabulate(ir::Stage& stage, std::span<ir::Value* const> uses, const ir::Capabilities& backend,
              std::span<const ir::Value> wanted = {});

template <class Kind>
void tabulate(Kind& stage, const ir::Capabilities& backend) {
    tabulate(stage, ir::prologue_uses(stage), backend);
}

/// A histogram can count the bytes themselves and look up only the counters, which makes any table worth having.
void tabulate(ir::HistogramStage& stage, const ir::Capabilities& backend);

}  // namespace pixfuse::plan
