#pragma once

// The values that an integer node can have. They decide its dtype, so that nothing wraps and nothing is wider than
// it must be.

#include <algorithm>
#include <cstdint>

#include "ir/program.hpp"
#include "ir/shared/totals.hpp"

namespace pixfuse::graph {

/// Both ends are included. They may pass 64 bits only on the way to a choice of dtype.
struct Range {
    ir::Int128 low = 0;
    ir::Int128 high = 0;

    [[nodiscard]] constexpr bool holds(const Range& other) const { return low <= other.low && other.high <= high; }
};

/// Of a bool or an integer dtype.
constexpr Range range_of(DType dtype) {
    const std::uint64_t ones = dtype == DType::boolean ? 1 : ~std::uint64_t{0} >> (64 - 8 * size_of(dtype));
    return is_signed_integer(dtype) ? Range{~static_cast<std::int64_t>(ones / 2), ones / 2} : Range{0, ones};
}

/// A literal counts by its sign and bit length, so that nearby values share a kernel.
Range range_of_literal(std::int64_t value);

constexpr Range unite(const Range& a, const Range& b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

/// The first of u8, s8, u16, s16, u32, s32 and s64 that holds the range, and otherwise f64.
constexpr DType narrowest(const Range& range) {
    const auto holds = [&](DType dtype) { return range_of(dtype).holds(range); };
    if (range.low >= 0 && holds(DType::u32)) {
        return holds(DType::u8) ? DType::u8 : holds(DType::u16) ? DType::u16 : DType::u32;
    }
    return holds(DType::s8)    ? DType::s8
           : holds(DType::s16) ? DType::s16
           : holds(DType::s32) ? DType::s32
           : holds(DType::s64) ? DType::s64
                               : DType::f64;
}

/// The range of an integer operation's result. `b` is ignored by `abs`.
Range range_of(ir::Opcode opcode, const Range& a, const Range& b);

}  // namespace pixfuse::graph
