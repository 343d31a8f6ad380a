#pragma once

// Nodes that gather pixels: totals, histograms and integrals.

#include "graph/node.hpp"

namespace pixfuse::graph {

/// The node of `x`, which must be an image to compute with.
const Node& image_operand(std::string_view operation, const Expr& x);

/// The memory of `x`, which must be read just as it lies there. `name` is what errors call it.
const Source& memory_operand(std::string_view operation, std::string_view name, const Expr& x);

/// Refuses a mask that is not one channel of the size of `x`. An empty `Expr` is no mask.
void check_mask(std::string_view operation, const Expr& x, const Expr& mask);

struct Total {
    ir::AccumulatorKind kind{};
    ir::Field field = ir::Field::value;
    Grouping grouping = Grouping::image;
    bool pooled = false;
    std::shared_ptr<const Regions> regions{};
};

/// A field of an accumulator over the selected pixels of `x`. For `sum`, `sqr_sum`, `min` and `max`, `x` must have been
/// masked already, and `mask` is empty.
Expr total(std::string_view operation, const Total& total, const Expr& x, const Expr& mask = {});

/// Counts each value of `bin`, a u8 or a u16 that is under `bins` wherever the mask selects.
Expr histogram(const Expr& bin, const Expr& mask, int bins, std::shared_ptr<const Regions> regions);

Expr integral(std::string_view operation, const Expr& x, DType dtype);

}  // namespace pixfuse::graph
