#include "graph/range.hpp"

#include <bit>

#include "base/fail.hpp"

namespace pixfuse::graph {
namespace {

using ir::Int128;
using ir::Opcode;

/// The power of two that bounds `value` in two's complement: -bound <= value < bound.
Int128 bound_of(Int128 value) {
    return Int128{1} << std::bit_width(static_cast<std::uint64_t>(value < 0 ? ~value : value));
}

Range magnitude(const Range& x) { return {std::max({Int128{0}, x.low, -x.high}), std::max(-x.low, x.high)}; }

Range bitwise(Opcode opcode, const Range& a, const Range& b) {
    if (opcode == Opcode::bit_and && (a.low >= 0 || b.low >= 0)) {
        return {0, std::min(a.low >= 0 ? a.high : b.high, b.low >= 0 ? b.high : a.high)};
    }
    const Range both = unite(a, b);
    const Int128 bound = std::max(bound_of(both.low), bound_of(both.high));
    return {both.low < 0 ? -bound : 0, bound - 1};
}

}  // namespace

Range range_of_literal(std::int64_t value) {
    return value < 0 ? Range{-bound_of(value), -1} : Range{0, bound_of(value) - 1};
}

Range range_of(Opcode opcode, const Range& a, const Range& b) {
    switch (opcode) {
        case Opcode::add:
            return {a.low + b.low, a.high + b.high};
        case Opcode::sub:
            return {a.low - b.high, a.high - b.low};
        case Opcode::mul: {
            const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
            return {low, high};
        }
        case Opcode::abs:
            return magnitude(a);
        case Opcode::absdiff:
            return magnitude(range_of(Opcode::sub, a, b));
        case Opcode::min:
            return {std::min(a.low, b.low), std::min(a.high, b.high)};
        case Opcode::max:
            return {std::max(a.low, b.low), std::max(a.high, b.high)};
        case Opcode::bit_and:
        case Opcode::bit_or:
        case Opcode::bit_xor:
            return bitwise(opcode, a, b);
        default:
            fail<InternalError>("graph", "{} has no integer range", ir::info(opcode).name);
    }
}

}  // namespace pixfuse::graph
