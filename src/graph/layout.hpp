#pragma once

// Nodes that rearrange.

#include "graph/node.hpp"

namespace pixfuse::graph {

/// Rebuilds the expression with `by` applied to each of its images, so that no node is needed for it.
Expr reindex(std::string_view operation, const Expr& x, const Reindex& by);

Expr channel(const Expr& x, int index);

/// The channels of `a` and then of `b`, which have one dtype.
Expr concatenate(const Expr& a, const Expr& b);

}  // namespace pixfuse::graph
