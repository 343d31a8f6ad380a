#pragma once

// The values that an integer node can have. They decide its dtype, so that nothing wraps and nothing is wider than
// it must be.

#include <cstdint>

#include "ir/program.hpp"
#include "ir/totals.hpp"

namespace pixfuse::graph {

/// Both ends are included. They may pass 64 bits only on the way to a choice of dtype.
struct Range {
    ir::Int128 low = 0;
    ir::Int128 high = 0;

    [[nodiscard]] bool holds(const Range& other) const { return low <= other.low && other.high <= high; }
};

/// Of a bool or an integer dtype.
Range range_of(DType dtype);

/// A literal counts by its sign and bit length, so that nearby values share a kernel.
Range range_of_literal(std::int64_t value);

Range unite(const Range& a, const Range& b);

/// The first of u8, s8, u16, s16, u32, s32 and s64 that holds the range, and otherwise f64.
DType narrowest(const Range& range);

/// The range of an integer operation's result. `b` is ignored by `abs`.
Range range_of(ir::Opcode opcode, const Range& a, const Range& b);

}  // namespace pixfuse::graph
