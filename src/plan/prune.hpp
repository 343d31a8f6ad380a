#pragma once

// Drops the instructions that rewrites have left unused.

#include <span>
#include <vector>

#include "ir/stage.hpp"

namespace pixfuse::plan {

/// The places in a stage that name a value of its prologue.
std::vector<ir::Value*> prologue_uses(ir::Stage& stage);

/// What `uses` need of `program`, with them renumbered.
ir::Program needed_part(const ir::Program& program, std::span<ir::Value* const> uses);

void prune(ir::Stage& stage);

}  // namespace pixfuse::plan
