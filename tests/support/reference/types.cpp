#include <algorithm>
#include <bit>

#include "support/reference/reference.hpp"

namespace pixfuse::test::reference {
namespace {

/// 2^n for the fewest bits n that hold `value`, its sign aside.
Number span_of(Number value) {
    const auto whole = static_cast<std::int64_t>(value);
    return std::ldexp(1.0L, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(whole < 0 ? ~whole : whole))));
}

Range product(Range a, Range b) {
    const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    return {low, high};
}

Range magnitude(Range a) { return {std::max({0.0L, a.low, -a.high}), std::max(-a.low, a.high)}; }

Range power(Range a, int exponent) {
    const Range base = exponent % 2 == 0 ? magnitude(a) : a;
    return {std::pow(base.low, exponent), std::pow(base.high, exponent)};
}

Range any_bits(Range a, Range b) {
    const Number span = std::max({span_of(a.low), span_of(a.high), span_of(b.low), span_of(b.high)});
    return {a.low < 0 || b.low < 0 ? -span : 0, span - 1};
}

Range common_bits(Range a, Range b) {
    if (a.low < 0 && b.low < 0) {
        return any_bits(a, b);
    }
    return {0, std::min(a.low < 0 ? b.high : a.high, b.low < 0 ? a.high : b.high)};
}

}  // namespace

Array integer(std::int64_t value) {
    const Range range = value < 0 ? Range{-span_of(value), -1} : Range{0, span_of(value) - 1};
    Array number = array_of(holding(range), {1, 1}, {static_cast<Number>(value)});
    number.role = Role::number;
    number.range = range;
    return number;
}

Array real(double value) {
    Array number = array_of(DType::f64, {1, 1}, {value});
    number.role = Role::number;
    return number;
}

DType holding(Range range) {
    for (const DType dtype : {DType::u8, DType::s8, DType::u16, DType::s16, DType::u32, DType::s32, DType::s64}) {
        if (lowest(dtype) <= range.low && range.high <= highest(dtype)) {
            return dtype;
        }
    }
    return DType::f64;
}

DType float_for(const Arrays& operands, Role result) {
    const auto needs_f64 = [](const Array* x) {
        return x->role == Role::image &&
               (is_float(x->dtype) ? x->dtype == DType::f64 : magnitude(x->range).high > 0x1p24);
    };
    return result != Role::image || std::ranges::any_of(operands, needs_f64) ? DType::f64 : DType::f32;
}

Range range_of(Op op, const Arrays& operands) {
    const Range a = operands.front()->range;
    const Range b = operands[operands.size() > 1 ? 1 : 0]->range;
    const Range c = operands.back()->range;
    // A value times itself is a square.
    const Range factors = operands.size() > 1 && operands[0] == operands[1] ? power(a, 2) : product(a, b);
    const auto count = [&] { return static_cast<int>(operands[1]->samples[0].low); };
    switch (op) {
        case Op::negate:
            return {-a.high, -a.low};
        case Op::abs:
            return magnitude(a);
        case Op::sqr:
            return power(a, 2);
        case Op::pow:
            return power(a, count());
        case Op::bit_not:
            return {lowest(operands[0]->dtype), highest(operands[0]->dtype)};
        case Op::add:
            return {a.low + b.low, a.high + b.high};
        case Op::subtract:
            return {a.low - b.high, a.high - b.low};
        case Op::multiply:
            return factors;
        case Op::absdiff:
            return magnitude({a.low - b.high, a.high - b.low});
        case Op::minimum:
            return {std::min(a.low, b.low), std::min(a.high, b.high)};
        case Op::maximum:
            return {std::max(a.low, b.low), std::max(a.high, b.high)};
        case Op::bit_and:
            return common_bits(a, b);
        case Op::bit_or:
        case Op::bit_xor:
            return any_bits(a, b);
        case Op::shift_left:
            return {std::ldexp(a.low, count()), std::ldexp(a.high, count())};
        case Op::shift_right:
            return {std::floor(std::ldexp(a.low, -count())), std::floor(std::ldexp(a.high, -count()))};
        case Op::fma:
            return {factors.low + c.low, factors.high + c.high};
        case Op::where:
            return {std::min(b.low, c.low), std::max(b.high, c.high)};
        default:
            return {0, 1};
    }
}

}  // namespace pixfuse::test::reference
