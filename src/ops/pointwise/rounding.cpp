// Whole numbers, quotients and remainders, with NumPy's rules.

#include <limits>

#include "graph/pointwise.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse::detail {
namespace {

using graph::constant;
using graph::floating;
using graph::Node;
using graph::operand;
using graph::Range;
using ir::Opcode;

struct Division {
    Expr quotient;
    Expr remainder;
};

ir::Int128 magnitude(const Range& range) { return std::max(-range.low, range.high); }

Division of_integers(std::string_view operation, const Expr& a, const Expr& b) {
    const Range x = a.node()->range;
    const Range y = b.node()->range;
    const ir::Int128 most = magnitude(x);
    const Range quotients = y.low >= 0 ? unite(x, {}) : Range{-most, most};
    const Range remainders{std::min<ir::Int128>(y.low + 1, 0), std::max<ir::Int128>(y.high - 1, 0)};
    const Expr one = constant(std::int64_t{1});
    const Expr divides = not_equal(b, graph::zero());
    const auto wrapping = [&](Opcode opcode, const Expr& left, const Expr& right) {
        return graph::modular(operation, opcode, DType::s64, left, right);
    };
    if (std::max(most, magnitude(y)) < std::int64_t{1} << 53) {
        // A float that holds both operands has no quotient so near a whole number as to round to it.
        const DType real = std::max(most, magnitude(y)) < 1 << 24 ? DType::f32 : DType::f64;
        const Expr ratio = divide(graph::cast(operation, a, real), graph::cast(operation, b, real));
        const Expr rounded = graph::cast(operation, floor(ratio), narrowest(quotients));
        const Expr quotient = graph::known_within(operation, where(divides, rounded, graph::zero()), quotients);
        const DType left = narrowest(remainders);
        const Expr rest =
            graph::modular(operation, Opcode::sub, left, a, graph::modular(operation, Opcode::mul, left, quotient, b));
        return {quotient, graph::known_within(operation, where(divides, rest, graph::zero()), remainders)};
    }
    const Expr truncated = wrapping(Opcode::div, a, b);
    const Expr rest = where(divides, wrapping(Opcode::sub, a, wrapping(Opcode::mul, truncated, b)), graph::zero());
    const Expr overshot =
        bit_and(not_equal(rest, graph::zero()), not_equal(less(rest, graph::zero()), less(b, graph::zero())));
    return {wrapping(Opcode::sub, truncated, overshot),
            graph::known_within(operation, wrapping(Opcode::add, rest, where(overshot, b, graph::zero())), remainders)};
}

/// `fmod` is exact, so what it leaves of `a` is very nearly a whole multiple of `b`.
Division of_floats(std::string_view operation, const Expr& a, const Expr& b) {
    const Expr zero = constant(0.0);
    const Expr rest = floating(operation, Opcode::fmod, a, b);
    const Expr overshot = bit_and(not_equal(rest, zero), not_equal(less(rest, zero), less(b, zero)));
    const Expr nearly = subtract(divide(subtract(a, rest), b), overshot);
    const Expr ratio = divide(a, b);
    const Expr signed_zero = where(less(b, zero), constant(-0.0), zero);
    return {where(equal(b, zero), ratio, where(equal(nearly, zero), multiply(ratio, zero), round(nearly))),
            where(equal(rest, zero), graph::cast(operation, signed_zero, rest.dtype()),
                  where(overshot, add(rest, b), rest))};
}

Division division(std::string_view operation, const Expr& a, const Expr& b) {
    return operand(operation, a).is_integer() && operand(operation, b).is_integer() ? of_integers(operation, a, b)
                                                                                    : of_floats(operation, a, b);
}

/// The sum of two squares whose larger is near 1.
Expr scaled_length(const Expr& a, const Expr& b, DType real) {
    const double far = real == DType::f32 ? 0x1p60 : 0x1p500;
    const double shrink = real == DType::f32 ? 0x1p-90 : 0x1p-600;
    const Expr larger = maximum(abs(a), abs(b));
    const auto by_size = [&](double large, double small) {
        const auto as_real = [&](double value) {
            return graph::cast("hypot", graph::repeat(constant(value), larger, 1), real);
        };
        return where(greater(larger, constant(far)), as_real(large),
                     where(less(larger, constant(1 / far)), as_real(small), as_real(1)));
    };
    const Expr scale = by_size(shrink, 1 / shrink);
    const Expr x = multiply(a, scale);
    return multiply(math("sqrt", fma(x, x, sqr(multiply(b, scale)))), by_size(1 / shrink, shrink));
}

}  // namespace

Expr floor_divide(const Expr& a, const Expr& b) { return division("floor_divide", a, b).quotient; }
Expr remainder(const Expr& a, const Expr& b) { return division("remainder", a, b).remainder; }

Expr floor(const Expr& x) { return operand("floor", x).is_integer() ? x : floating("floor", Opcode::floor, x); }
Expr ceil(const Expr& x) { return operand("ceil", x).is_integer() ? x : negate(floor(negate(x))); }
Expr round(const Expr& x) { return operand("round", x).is_integer() ? x : floating("round", Opcode::rint, x); }

Expr sign(const Expr& x) {
    const bool is_integer = operand("sign", x).is_integer();
    const Expr steps = subtract(greater(x, graph::zero()), less(x, graph::zero()));
    return is_integer ? steps : where(equal(x, x), steps, x);
}

Expr isnan(const Expr& x) { return graph::comparison("isnan", Opcode::ne, x, x); }

Expr hypot(const Expr& a, const Expr& b) {
    const Node& x = operand("hypot", a);
    const Node& y = operand("hypot", b);
    const DType real = graph::float_type({&x, &y});
    if (x.is_integer() && y.is_integer() && std::max(magnitude(x.range), magnitude(y.range)) <= 1 << 15) {
        return math("sqrt", graph::cast("hypot", add(sqr(a), sqr(b)), real));
    }
    const Expr infinity = constant(std::numeric_limits<double>::infinity());
    const Expr left = graph::cast("hypot", a, real);
    const Expr right = graph::cast("hypot", b, real);
    return where(bit_or(equal(abs(left), infinity), equal(abs(right), infinity)), infinity,
                 scaled_length(left, right, real));
}

}  // namespace pixfuse::detail
