#pragma once

// Drops the instructions that rewrites have left unused.

#include <span>
#include <vector>

#include "ir/stage.hpp"

namespace pixfuse::plan {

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

}  // namespace pixfuse::plan
