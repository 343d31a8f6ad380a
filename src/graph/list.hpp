#pragma once

// Images of different sizes as the input of one resize.

#include <span>

#include "graph/node.hpp"

namespace pixfuse::graph {

/// The first of `images`, with loads that each list their counterparts in all of them. Only a resize may read it.
/// Refuses images that differ in more than the memory that they read, or that need more than one pass.
Expr listed(std::string_view operation, std::span<const Expr> images);

}  // namespace pixfuse::graph
