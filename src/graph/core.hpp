#pragma once

// Nodes whose pixels depend on neighbourhoods of another image.

#include "graph/node.hpp"

namespace pixfuse::graph {

struct CoreResult {
    /// The type that the core takes its input in, which must hold the input's values or be a float.
    DType operand_dtype{};
    DType dtype{};
    /// Of an integer result.
    Range range{};
    /// The channels are the input's.
    std::int64_t batch = 0;
    std::int64_t height = 0;
    std::int64_t width = 0;
    /// Which of its results for each plane, for a core that has several.
    int part = 0;
    /// Images that the core reads through its spec, such as boxes. They are kept alive and ordered like other loads.
    std::array<Expr, 2> also_reads{};
};

/// Nodes with the same `spec` run as one core, with a plane for each distinct channel of their inputs. They must have
/// inputs of one batch and size, and results of one batch and size.
Expr core(std::string_view operation, std::shared_ptr<const ir::CoreSpec> spec, const Expr& x,
          const CoreResult& result);

}  // namespace pixfuse::graph
