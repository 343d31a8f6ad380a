#pragma once

// Pointwise nodes, and the rules that give them their dtypes. `operation` is the name that errors carry.

#include "graph/node.hpp"

namespace pixfuse::graph {

/// The node of `x`, which must be something to compute with: not empty, and not u64.
const Node& operand(std::string_view operation, const Expr& x);

/// The float type of arithmetic on these nodes. Statistics and numbers take the pixels' type.
DType float_type(std::initializer_list<const Node*> nodes);

/// Exact on integers while s64 holds the result, and in floats otherwise: add, sub, mul, abs, absdiff, min, max.
Expr arithmetic(std::string_view operation, ir::Opcode opcode, const Expr& a, const Expr& b = {});

/// Always in floats: div, fma, and those from sqrt to rint.
Expr floating(std::string_view operation, ir::Opcode opcode, const Expr& a, const Expr& b = {}, const Expr& c = {});

Expr comparison(std::string_view operation, ir::Opcode opcode, const Expr& a, const Expr& b);

Expr bitwise(std::string_view operation, ir::Opcode opcode, const Expr& a, const Expr& b);

/// Divides an integer by 2^count, rounding down.
Expr shift_right(std::string_view operation, const Expr& x, int count);

Expr select(std::string_view operation, const Expr& condition, const Expr& a, const Expr& b);

/// Whether a cast of `node` to `dtype` has to round or clamp.
bool saturates(const Node& node, DType dtype);

Expr cast(std::string_view operation, const Expr& x, DType dtype);

/// In the integer type `dtype`, modulo its width: convert, add, sub, mul, absdiff, or for s64 div.
Expr modular(std::string_view operation, ir::Opcode opcode, DType dtype, const Expr& a, const Expr& b = {});

/// An integer that is known to lie in `range`, in the narrowest dtype that holds that.
Expr known_within(std::string_view operation, const Expr& x, Range range);

/// `x`, repeated over the batch and the size of `like` to `channels` channels. Nothing of `like` is read for it, but it
/// comes from the same pass.
Expr repeat(const Expr& x, const Expr& like, int channels);

}  // namespace pixfuse::graph
