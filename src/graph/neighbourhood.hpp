#pragma once

// Nodes whose pixels depend on neighbourhoods of another image.

#include "graph/node.hpp"

namespace pixfuse::graph {

struct NeighbourhoodResult {
    /// The type that the input is filtered in, which must hold the input's values or be a float.
    DType operand_dtype{};
    DType dtype{};
    /// Of an integer result.
    Range range{};
    /// The channels are the input's.
    std::int64_t batch = 0;
    std::int64_t height = 0;
    std::int64_t width = 0;
    /// Which of its results for each plane, if it has several.
    int part = 0;
    /// Images that are read through the spec, such as boxes. They are kept alive and ordered like other loads.
    std::array<Expr, 2> also_reads{};
    /// As `Node::declared`.
    bool declared = false;
};

/// Equal windows of images with one batch, size and dtype run together, with a plane for each distinct channel.
Expr window(std::string_view operation, const ir::WindowSpec& spec, const Expr& x, const NeighbourhoodResult& result);

/// `fill` is a number.
Expr footprint(std::string_view operation, ir::Footprint footprint, const Expr& x, const Expr& fill,
               NeighbourhoodResult result);

Expr resize(std::string_view operation, ir::ResizeSpec spec, const Expr& x, const NeighbourhoodResult& result);

}  // namespace pixfuse::graph
