#include "graph/pointwise.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace pixfuse::graph {
namespace {

using ir::Opcode;

struct Types {
    DType operands;
    DType result;
    Range range{};
};

Expr make(std::string_view operation, Opcode opcode, const Types& types, std::initializer_list<const Expr*> inputs,
          int index = 0, bool declared = false) {
    auto node = combine(operation, Kind::pointwise, inputs);
    node->form.opcode = opcode;
    node->form.operand_dtype = types.operands;
    node->form.dtype = types.result;
    node->form.index = static_cast<std::uint8_t>(index);
    node->range = types.range;
    node->declared = declared;
    return finish(operation, std::move(node));
}

bool both_bool(const Node& a, const Node& b) {
    return a.form.dtype == DType::boolean && b.form.dtype == DType::boolean;
}

/// The distance of two integers that may be 2^63 or more apart. Rounding them first would make close ones equal, so its
/// exact bits are taken in two halves, and round once as they are joined.
Expr wide_distance(std::string_view operation, const Expr& a, const Expr& b) {
    const Expr bits = modular(operation, Opcode::absdiff, DType::s64, a, b);
    const auto low_half = [&](const Expr& x) {
        return cast(operation, modular(operation, Opcode::convert, DType::u32, x), DType::f64);
    };
    return floating(operation, Opcode::fma, low_half(shift_right(operation, bits, 32)), constant(0x1p32),
                    low_half(bits));
}

}  // namespace

const Node& operand(std::string_view operation, const Expr& x) {
    const Node& node = node_of(operation, x);
    if (node.form.dtype == DType::u64) {
        fail(operation, "u64 images can only be copied, cropped, flipped and transposed: view the data as s64");
    }
    return node;
}

DType float_type(std::initializer_list<const Node*> nodes) {
    constexpr Range exact_in_f32{-(1 << 24), 1 << 24};
    bool has_pixels = false;
    for (const Node* node : nodes) {
        if (node != nullptr && node->form.extent == Extent::pixels) {
            if (node->is_integer() ? !exact_in_f32.holds(node->range) : node->form.dtype == DType::f64) {
                return DType::f64;
            }
            has_pixels = true;
        }
    }
    return has_pixels ? DType::f32 : DType::f64;
}

Expr arithmetic(std::string_view operation, Opcode opcode, const Expr& a, const Expr& b) {
    const Node& x = operand(operation, a);
    const Node& y = opcode == Opcode::abs ? x : operand(operation, b);
    DType real = DType::f64;
    if (x.is_integer() && y.is_integer()) {
        Range range = range_of(opcode, x.range, y.range);
        if (opcode == Opcode::mul && &x == &y) {
            range.low = std::max<ir::Int128>(range.low, 0);
        }
        if (const DType result = narrowest(range); result != DType::f64) {
            // Sums and products are right modulo their own width, whatever the operands'. Others need whole operands.
            const bool ring = opcode == Opcode::add || opcode == Opcode::sub || opcode == Opcode::mul;
            const DType operands = ring ? result : narrowest(unite(x.range, y.range));
            if (opcode == Opcode::abs && x.range.low >= 0) {
                return make(operation, Opcode::convert, {result, result, range}, {&a});
            }
            return make(operation, opcode, {operands, result, range}, {&a, &b});
        }
        if (opcode == Opcode::absdiff) {
            return wide_distance(operation, a, b);
        }
    } else {
        real = float_type({&x, &y});
    }
    if (opcode == Opcode::absdiff) {
        const Expr difference = make(operation, Opcode::sub, {real, real}, {&a, &b});
        return make(operation, Opcode::abs, {real, real}, {&difference});
    }
    return make(operation, opcode, {real, real}, {&a, &b});
}

Expr floating(std::string_view operation, Opcode opcode, const Expr& a, const Expr& b, const Expr& c) {
    const int count = ir::info(opcode).operands;
    const DType real = float_type({&operand(operation, a), count > 1 ? &operand(operation, b) : nullptr,
                                   count > 2 ? &operand(operation, c) : nullptr});
    return make(operation, opcode, {real, real}, {&a, &b, &c});
}

Expr comparison(std::string_view operation, Opcode opcode, const Expr& a, const Expr& b) {
    const Node& x = operand(operation, a);
    const Node& y = operand(operation, b);
    const DType operands = x.is_integer() && y.is_integer() ? narrowest(unite(x.range, y.range)) : float_type({&x, &y});
    return make(operation, opcode, {operands, DType::boolean, {0, 1}}, {&a, &b});
}

Expr bitwise(std::string_view operation, Opcode opcode, const Expr& a, const Expr& b) {
    const Node& x = operand(operation, a);
    const Node& y = operand(operation, b);
    if (!x.is_integer() || !y.is_integer()) {
        fail(operation, "bit operations need integers or bools, not floats, but the operands are {} and {}",
             name_of(x.form.dtype), name_of(y.form.dtype));
    }
    const Range range = range_of(opcode, x.range, y.range);
    const DType dtype = both_bool(x, y) ? DType::boolean : narrowest(range);
    return make(operation, opcode, {dtype, dtype, range}, {&a, &b});
}

Expr shift_right(std::string_view operation, const Expr& x, int count) {
    const Range& before = operand(operation, x).range;
    const DType operands = narrowest(before);
    const Range range{before.low >> count, before.high >> count};
    const int bits = 8 * size_of(operands);
    if (count >= bits && !is_signed_integer(operands)) {
        return bitwise(operation, Opcode::bit_and, x, zero());
    }
    return make(operation, Opcode::shr, {operands, narrowest(range), range}, {&x}, std::min(count, bits - 1));
}

Expr select(std::string_view operation, const Expr& condition, const Expr& a, const Expr& b) {
    const Node& test = operand(operation, condition);
    const Node& x = operand(operation, a);
    const Node& y = operand(operation, b);
    const Range range = unite(x.range, y.range);
    DType dtype = both_bool(x, y) ? DType::boolean : narrowest(range);
    if (!x.is_integer() || !y.is_integer()) {
        // The condition's own type does not reach the result, but it does make numbers into pixels.
        const bool only_condition = std::max(x.form.extent, y.form.extent) < Extent::pixels;
        dtype = only_condition && test.form.extent == Extent::pixels ? DType::f32 : float_type({&x, &y});
    }
    return make(operation, Opcode::select, {dtype, dtype, range}, {&condition, &a, &b});
}

bool saturates(const Node& node, DType dtype) {
    return !is_float(dtype) && node.form.dtype != dtype && !(node.is_integer() && range_of(dtype).holds(node.range));
}

Expr cast(std::string_view operation, const Expr& x, DType dtype) {
    if (node_of(operation, x).form.dtype == dtype && x.node()->declared) {
        return x;
    }
    const Node& node = operand(operation, x);
    if (dtype == DType::u64) {
        fail(operation, "nothing can be cast to u64, which is only copied: use s64");
    }
    Range range = range_of(dtype);
    if (node.is_integer() && dtype != DType::boolean) {
        range = {std::clamp(node.range.low, range.low, range.high), std::clamp(node.range.high, range.low, range.high)};
    }
    return make(operation, saturates(node, dtype) ? Opcode::saturate : Opcode::convert, {dtype, dtype, range}, {&x}, 0,
                true);
}

Expr modular(std::string_view operation, Opcode opcode, DType dtype, const Expr& a, const Expr& b) {
    return make(operation, opcode, {dtype, dtype, range_of(dtype)}, {&a, &b}, 0, true);
}

Expr known_within(std::string_view operation, const Expr& x, Range range) {
    return make(operation, Opcode::convert, {narrowest(range), narrowest(range), range}, {&x});
}

Expr repeat(const Expr& x, const Expr& like, int channels) {
    const Node& input = *x.node();
    auto node = combine("statistic", Kind::pointwise, {&x, &like});
    node->form.opcode = Opcode::convert;
    node->form.dtype = node->form.operand_dtype = input.form.dtype;
    node->shape.channels = channels;
    node->range = input.range;
    return finish("statistic", std::move(node));
}

}  // namespace pixfuse::graph
