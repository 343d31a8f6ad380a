#include <algorithm>
#include <array>

#include "support/reference/reference.hpp"

namespace pixfuse::test::reference {
namespace {

bool is_test(Op op) { return op == Op::isfinite || (op >= Op::equal && op <= Op::greater_equal); }
bool is_bitwise(Op op) { return op == Op::bit_not || (op >= Op::bit_and && op <= Op::bit_xor); }

/// `T` is float or double, or `Number` for integers, on which it is exact.
template <class T>
T compute(Op op, T a, T b, T c) {
    const auto bits = [](T value) { return static_cast<std::int64_t>(value); };
#define PIXFUSE_COMPUTE(name, operands, works, built, plain) \
    case Op::name:                                           \
        return plain;
    switch (op) { PIXFUSE_TESTED_OPERATIONS(PIXFUSE_COMPUTE) }
    return a;
}

template <class T>
Sample compute_float(Op op, Number a, Number b, Number c) {
    const T value = compute<T>(op, op == Op::where ? a != 0 : a, b, c);
    if (info(op).works != Works::near || !std::isfinite(value)) {
        return value;
    }
    const T ulp = std::nextafter(std::abs(value), std::numeric_limits<T>::infinity()) - std::abs(value);
    return {value - 4 * ulp, value + 4 * ulp};
}

Sample compute_integer(Op op, DType dtype, Number a, Number b, Number c) {
    if (op == Op::bit_not) {
        return lowest(dtype) + highest(dtype) - a;
    }
    if (op == Op::pow) {
        Number power = 1;
        for (int i = 0; i < b; ++i) {
            power *= a;
        }
        return power;
    }
    return (op == Op::fma ? a * b + c : compute(op, a, b, c)) + 0.0L;
}

Sample compute_in(DType dtype, Op op, Number a, Number b, Number c) {
    if (!is_float(dtype)) {
        return compute_integer(op, dtype, a, b, c);
    }
    return dtype == DType::f32 ? compute_float<float>(op, a, b, c) : compute_float<double>(op, a, b, c);
}

/// Where a function that is monotonic on each side of 0 has its extremes.
std::vector<Number> corners(const Sample& x) {
    if (x.is_exact()) {
        return {x.low};
    }
    return x.low <= 0 && x.high >= 0 ? std::vector<Number>{x.low, -0.0L, 0.0L, x.high} : std::vector{x.low, x.high};
}

/// All that an operation can give on operands that are only known to a tolerance.
Sample compute_over(DType dtype, Op op, const std::array<Sample, 3>& in) {
    const bool overlap = in[0].low <= in[1].high && in[1].low <= in[0].high;
    const bool turns_inside = overlap && (op == Op::equal || op == Op::not_equal || op == Op::absdiff);
    // 1 to any power is 1, even to NaN.
    const bool may_hide_nan = op == Op::pow && std::isnan(in[1].low) && in[0].allows(1);
    if (turns_inside || may_hide_nan || is_bitwise(op) || (op == Op::pow && !(in[0].low > 0)) ||
        std::ranges::any_of(in, &Sample::is_anything)) {
        return Sample::anything();
    }
    Sample hull(inf, -inf);
    bool any_nan = false;
    for (const Number a : corners(in[0])) {
        for (const Number b : corners(in[1])) {
            for (const Number c : corners(in[2])) {
                const Sample value = compute_in(dtype, op, a, b, c);
                any_nan |= std::isnan(value.low);
                hull = {std::fmin(hull.low, value.low), std::fmax(hull.high, value.high)};
            }
        }
    }
    if (any_nan) {
        return hull.low > hull.high ? Sample(nan) : Sample::anything();
    }
    return hull;
}

Sample rounded(const Sample& x, DType dtype) {
    if (x.is_exact()) {
        return round_to(dtype, x.low);
    }
    if (x.is_anything()) {
        return x;
    }
    if (dtype == DType::boolean) {
        return {x.low <= 0 && x.high >= 0 ? 0.0L : 1.0L, 1};
    }
    return {round_to(dtype, x.low), round_to(dtype, x.high)};
}

/// The shape and the role that the operands broadcast to.
Array broadcast(const Arrays& operands) {
    Array all;
    all.shape = {1, 1};
    all.role = Role::number;
    for (const Array* x : operands) {
        if (x->role == Role::image) {
            all.shape.height = x->shape.height;
            all.shape.width = x->shape.width;
        }
        all.shape.channels = std::max(all.shape.channels, x->shape.channels);
        all.shape.batch = x->shape.batch == 1 ? all.shape.batch : x->shape.batch;
        all.role = std::max(all.role, x->role);
    }
    return all;
}

bool all_are(const Arrays& operands, DType dtype) {
    return std::ranges::all_of(operands, [&](const Array* x) { return x->dtype == dtype; });
}

bool any_float(const Arrays& operands) {
    return std::ranges::any_of(operands, [](const Array* x) { return is_float(x->dtype); });
}

template <class Source>
Array rearranged(const Array& x, Shape shape, Source&& source) {
    Array result = make_array(x.dtype, shape, [&](Index at) { return x[source(at)]; });
    result.role = x.role;
    result.range = x.range;
    return result;
}

}  // namespace

Array apply(Op op, const Arrays& operands) {
    if (op == Op::clamp) {
        const Array raised = apply(Op::maximum, {operands[0], operands[1]});
        return apply(Op::minimum, {&raised, operands[2]});
    }
    const Array all = broadcast(operands);
    const Arrays values(operands.begin() + (op == Op::where ? 1 : 0), operands.end());
    const bool whole_power = op == Op::pow && operands[1]->role == Role::number && operands[1]->range.low >= 0;
    if (whole_power && !any_float(operands) && operands[1]->samples[0].low == 1) {
        return *operands[0];
    }
    const bool keeps_bools = is_bitwise(op) || op == Op::where;

    Range range;
    DType working = DType::s64;
    if (any_float(values) || (info(op).works != Works::any && !whole_power)) {
        working = float_for(values, all.role);
    } else if (op == Op::bit_not || (keeps_bools && all_are(values, DType::boolean))) {
        range = range_of(op, operands);
        working = values[0]->dtype;
    } else {
        range = range_of(op, operands);
        working = holding(range);
    }

    Array result = make_array(is_test(op) ? DType::boolean : working, all.shape, [&](Index at) {
        std::array<Sample, 3> in;
        for (std::size_t i = 0; i < operands.size(); ++i) {
            in[i] = (*operands[i])[at];
        }
        const bool exact = in[0].is_exact() && in[1].is_exact() && in[2].is_exact();
        if (exact && op == Op::absdiff && !any_float(values)) {
            return Sample(round_to(working, std::abs(in[0].low - in[1].low)));
        }
        if (exact && op == Op::negate && !any_float(values)) {
            // An integer has no -0, even where its negation needs f64.
            return Sample(round_to(working, 0 - in[0].low));
        }
        return exact ? compute_in(working, op, in[0].low, in[1].low, in[2].low) : compute_over(working, op, in);
    });
    result.role = all.role;
    if (!is_float(working)) {
        result.range = range;
    }
    return result;
}

Array cast(const Array& x, DType dtype) {
    Array result = make_array(dtype, x.shape, [&](Index at) { return rounded(x[at], dtype); });
    result.role = x.role;
    if (!is_float(x.dtype) && !is_float(dtype) && dtype != DType::boolean) {
        result.range = {round_to(dtype, x.range.low), round_to(dtype, x.range.high)};
    }
    return result;
}

Array crop(const Array& x, Box box) {
    return rearranged(x, {box.height, box.width, x.shape.channels, x.shape.batch},
                      [&](Index at) { return Index{at.y + box.y, at.x + box.x, at.channel, at.item}; });
}

Array flip(const Array& x, Flip flip) {
    return rearranged(x, x.shape, [&](Index at) {
        return Index{flip == Flip::horizontal ? at.y : x.shape.height - 1 - at.y,
                     flip == Flip::vertical ? at.x : x.shape.width - 1 - at.x, at.channel, at.item};
    });
}

Array transpose(const Array& x) {
    return rearranged(x, {x.shape.width, x.shape.height, x.shape.channels, x.shape.batch},
                      [](Index at) { return Index{at.x, at.y, at.channel, at.item}; });
}

Array channel(const Array& x, int index) {
    return rearranged(x, {x.shape.height, x.shape.width, 1, x.shape.batch},
                      [&](Index at) { return Index{at.y, at.x, index, at.item}; });
}

Array merge(const Arrays& parts) {
    Array all = broadcast(parts);
    Range range = parts[0]->range;
    std::vector<std::pair<const Array*, int>> sources;
    for (const Array* part : parts) {
        range = {std::min(range.low, part->range.low), std::max(range.high, part->range.high)};
        for (int c = 0; c < part->shape.channels; ++c) {
            sources.emplace_back(part, c);
        }
    }
    // The first part is an image, or else a float that widens the result.
    DType dtype = parts[0]->dtype;
    const Number whole = dtype == DType::f16 ? 0x1p11 : dtype == DType::bf16 ? 0x1p8 : highest(dtype);
    const auto fits = [&](const Array* part) {
        const bool number = part->role == Role::number && !is_float(part->dtype);
        return number ? part->range.high <= whole && part->range.low >= (is_float(dtype) ? -whole : lowest(dtype))
                      : part->dtype == dtype;
    };
    if (!std::ranges::all_of(parts, fits)) {
        dtype = any_float(parts) ? float_for(parts, all.role) : holding(range);
    }
    all.shape.channels = static_cast<int>(sources.size());
    Array result = make_array(dtype, all.shape, [&](Index at) {
        const auto [part, c] = sources[at.channel];
        return rounded((*part)[{at.y, at.x, c, at.item}], dtype);
    });
    result.role = all.role;
    result.range = range;
    return result;
}

Array gray(const Array& x, ColorOrder order) {
    if (x.shape.channels < 3) {
        return channel(x, 0);
    }
    return make_array(x.dtype, {x.shape.height, x.shape.width, 1, x.shape.batch}, [&](Index at) {
        const Number r = x[{at.y, at.x, order == ColorOrder::rgb ? 0 : 2, at.item}].low;
        const Number g = x[{at.y, at.x, 1, at.item}].low;
        const Number b = x[{at.y, at.x, order == ColorOrder::rgb ? 2 : 0, at.item}].low;
        if (x.dtype == DType::u8 || x.dtype == DType::u16) {
            // OpenCV's weights, in 15 bits.
            return Sample(std::floor((9798 * r + 19235 * g + 3735 * b + 16384) / 32768));
        }
        const Number precision = x.dtype == DType::f64 ? 1e-15 : is_float(x.dtype) ? 3e-7 : 2e-5;
        const Number slack = precision * (std::abs(r) + std::abs(g) + std::abs(b)) + 1e-44;
        return rounded(Sample::near(0.299L * r + 0.587L * g + 0.114L * b, slack), x.dtype);
    });
}

}  // namespace pixfuse::test::reference
