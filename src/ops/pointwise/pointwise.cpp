#include "pixfuse/pointwise.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>

#include "base/fail.hpp"
#include "graph/pointwise.hpp"

namespace pixfuse::detail {
namespace {

using graph::arithmetic;
using graph::comparison;
using graph::constant;
using graph::floating;
using graph::Node;
using graph::operand;
using ir::Opcode;

int shift_count(std::string_view operation, const Expr& x, const Expr& count) {
    if (!operand(operation, x).is_integer()) {
        fail(operation, "bit operations need integers, not floats, but the operand is {}", name_of(x.dtype()));
    }
    const graph::Number* number = graph::number_of(operand(operation, count));
    if (number == nullptr || !count.node()->is_integer()) {
        fail(operation, "the shift count must be an integer number from 0 to 62, not an image or a float");
    }
    if (number->integer < 0 || number->integer > 62) {
        fail(operation, "the shift count must be from 0 to 62, not {}", number->integer);
    }
    return static_cast<int>(number->integer);
}

/// Past this, integers with more than one bit pass s64, and products of floats have lost more than `pow` does.
std::optional<int> small_whole_number(const Node& exponent, bool exact) {
    const graph::Number* number = graph::number_of(exponent);
    if (number == nullptr) {
        return {};
    }
    const double value = exponent.is_integer() ? static_cast<double>(number->integer) : number->real;
    const bool small = std::abs(value) <= (exact && value > 0 ? 64 : 16);
    return small && value == std::floor(value) ? std::optional(static_cast<int>(value)) : std::nullopt;
}

Expr whole_power(const Expr& x, int exponent) {
    if (exponent == 1) {
        return x;
    }
    const Expr root = whole_power(x, exponent / 2);
    const Expr square = arithmetic("pow", Opcode::mul, root, root);
    return exponent % 2 == 0 ? square : arithmetic("pow", Opcode::mul, square, x);
}

}  // namespace

Expr add(const Expr& a, const Expr& b) { return arithmetic("add", Opcode::add, a, b); }
Expr subtract(const Expr& a, const Expr& b) { return arithmetic("subtract", Opcode::sub, a, b); }
Expr multiply(const Expr& a, const Expr& b) { return arithmetic("multiply", Opcode::mul, a, b); }
Expr divide(const Expr& a, const Expr& b) { return floating("divide", Opcode::div, a, b); }

Expr negate(const Expr& x) {
    // -0.0 - x has the right sign at both zeros.
    const Expr zero = operand("negate", x).is_integer() ? graph::zero() : constant(-0.0);
    return arithmetic("negate", Opcode::sub, zero, x);
}

Expr equal(const Expr& a, const Expr& b) { return comparison("==", Opcode::eq, a, b); }
Expr not_equal(const Expr& a, const Expr& b) { return comparison("!=", Opcode::ne, a, b); }
Expr less(const Expr& a, const Expr& b) { return comparison("<", Opcode::lt, a, b); }
Expr less_equal(const Expr& a, const Expr& b) { return comparison("<=", Opcode::le, a, b); }
Expr greater(const Expr& a, const Expr& b) { return comparison(">", Opcode::lt, b, a); }
Expr greater_equal(const Expr& a, const Expr& b) { return comparison(">=", Opcode::le, b, a); }

Expr bit_and(const Expr& a, const Expr& b) { return graph::bitwise("&", Opcode::bit_and, a, b); }
Expr bit_or(const Expr& a, const Expr& b) { return graph::bitwise("|", Opcode::bit_or, a, b); }
Expr bit_xor(const Expr& a, const Expr& b) { return graph::bitwise("^", Opcode::bit_xor, a, b); }

Expr bit_not(const Expr& x) {
    const Node& node = operand("~", x);
    const DType dtype = node.form.dtype;
    if (dtype == DType::boolean) {
        return comparison("~", Opcode::eq, x, graph::zero());
    }
    if (!node.is_integer()) {
        fail("~", "bit operations need integers or bools, not floats, but the operand is {}", name_of(dtype));
    }
    if (!node.declared) {
        fail("~", "the result depends on a width, which this operand does not fix: cast it to a dtype first");
    }
    const auto ones = is_signed_integer(dtype) ? -1 : static_cast<std::int64_t>(graph::range_of(dtype).high);
    return graph::modular("~", Opcode::bit_xor, dtype, x, constant(ones));
}

Expr shift_left(const Expr& a, const Expr& b) {
    return arithmetic("<<", Opcode::mul, a, constant(std::int64_t{1} << shift_count("<<", a, b)));
}

Expr shift_right(const Expr& a, const Expr& b) { return graph::shift_right(">>", a, shift_count(">>", a, b)); }

Expr abs(const Expr& x) {
    const Node& node = operand("abs", x);
    if (node.is(Opcode::sub) && node.is_integer() && !node.declared) {
        return arithmetic("abs", Opcode::absdiff, node.inputs[0], node.inputs[1]);
    }
    return arithmetic("abs", Opcode::abs, x);
}

Expr sqr(const Expr& x) { return arithmetic("sqr", Opcode::mul, x, x); }

Expr math(std::string_view name, const Expr& a, const Expr& b) {
    const auto* found = std::ranges::find(ir::opcodes, name, &ir::OpcodeInfo::name);
    return floating(found->name, static_cast<Opcode>(found - ir::opcodes.begin()), a, b);
}

Expr pow(const Expr& a, const Expr& b) {
    const Node& base = operand("pow", a);
    const bool integers = base.is_integer() && operand("pow", b).is_integer();
    const std::optional<int> exponent = small_whole_number(operand("pow", b), integers);
    if (!exponent) {
        const graph::Number* number = graph::number_of(*b.node());
        const bool past_s64 = integers && number != nullptr && number->integer > 0;
        return floating("pow", Opcode::pow, past_s64 ? graph::cast("pow", a, DType::f64) : a, b);
    }
    const Expr x = integers && *exponent >= 0 ? a : graph::cast("pow", a, graph::float_type({&base}));
    const Expr one = constant(std::int64_t{1});
    if (*exponent == 0) {
        return integers ? graph::select("pow", x, one, one)
                        : graph::cast("pow", graph::select("pow", x, one, one), x.dtype());
    }
    const Expr power = whole_power(x, std::abs(*exponent));
    return *exponent > 0 ? power : floating("pow", Opcode::div, one, power);
}

Expr absdiff(const Expr& a, const Expr& b) { return arithmetic("absdiff", Opcode::absdiff, a, b); }
Expr minimum(const Expr& a, const Expr& b) { return arithmetic("minimum", Opcode::min, a, b); }
Expr maximum(const Expr& a, const Expr& b) { return arithmetic("maximum", Opcode::max, a, b); }

Expr isfinite(const Expr& x) {
    if (operand("isfinite", x).is_integer()) {
        return comparison("isfinite", Opcode::eq, x, x);
    }
    return comparison("isfinite", Opcode::lt, abs(x), constant(std::numeric_limits<double>::infinity()));
}

Expr fma(const Expr& a, const Expr& b, const Expr& c) {
    if (operand("fma", a).is_integer() && operand("fma", b).is_integer() && operand("fma", c).is_integer()) {
        Expr exact = arithmetic("fma", Opcode::add, arithmetic("fma", Opcode::mul, a, b), c);
        if (!is_float(exact.dtype())) {
            return exact;
        }
        const auto wide = [](const Expr& x) { return graph::cast("fma", x, DType::f64); };
        return floating("fma", Opcode::fma, wide(a), wide(b), wide(c));
    }
    return floating("fma", Opcode::fma, a, b, c);
}

Expr clamp(const Expr& x, const Expr& low, const Expr& high) {
    return arithmetic("clamp", Opcode::min, arithmetic("clamp", Opcode::max, x, low), high);
}

Expr where(const Expr& condition, const Expr& a, const Expr& b) { return graph::select("where", condition, a, b); }

Expr cast(const Expr& x, DType dtype) { return graph::cast("cast", x, dtype); }

}  // namespace pixfuse::detail
