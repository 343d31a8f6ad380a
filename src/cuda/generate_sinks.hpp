#pragma once

// The members of a generated stage through which each kernel reaches its sinks.

#include <string>

#include "ir/stage.hpp"

namespace pixfuse::cuda {

/// `Sinks`, their `Totals`, and the finisher.
std::string totals_members(const ir::Stage& stage);

/// What takes one lane of several rows' values.
std::string column_members(const ir::Stage& stage);

std::string histogram_members(const ir::Stage& stage);
std::string integral_members(const ir::Stage& stage);

}  // namespace pixfuse::cuda
