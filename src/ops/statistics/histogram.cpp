// Bin i starts at low + i * width, in f64. Each way to find a sample's bin gives the same one, in the least arithmetic
// that its dtype and the range allow.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "ops/statistics/totals.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

using ir::Opcode;

constexpr std::string_view operation = "histogram";

bool is_whole(double value) { return std::abs(value) <= 0x1p52 && value == std::floor(value); }

bool is_power_of_two(double value) { return std::isnormal(value) && std::bit_cast<std::uint64_t>(value) << 12 == 0; }

bool is_narrow_integer(const Expr& x) { return x.node()->is_integer() && size_of(x.dtype()) < 8; }

bool is_narrow_float(const Expr& x) { return is_float(x.dtype()) && size_of(x.dtype()) < 8; }

/// The range with its ends rounded to the precision of f32, f16 or bf16 samples, so that a sample which was clamped to
/// 0.1 is inside a range that ends there.
Interval rounded_like(const Expr& x, Interval range) {
    if (!is_narrow_float(x)) {
        return range;
    }
    const int digits = x.dtype() == DType::f32 ? 24 : x.dtype() == DType::f16 ? 11 : 8;
    const auto rounded = [&](double end) {
        int exponent = 0;
        const double fraction = std::frexp(end, &exponent);
        return std::ldexp(std::nearbyint(std::ldexp(fraction, digits)), exponent - digits);
    };
    return {rounded(range.low), rounded(range.high)};
}

/// The least f32 that is not below `value`.
double f32_from(double value) {
    constexpr float largest = std::numeric_limits<float>::max();
    const auto nearest = static_cast<float>(std::clamp<double>(value, -largest, largest));
    return nearest < value ? std::nextafter(nearest, std::numeric_limits<float>::infinity()) : nearest;
}

/// Empty if every sample is inside.
Expr inside(const Expr& x, Interval range) {
    if (is_narrow_integer(x)) {
        const graph::Range& own = x.node()->range;
        const auto bound = [&](double value) {
            return static_cast<std::int64_t>(
                std::clamp(value, static_cast<double>(own.low - 1), static_cast<double>(own.high + 1)));
        };
        const std::int64_t first = bound(std::ceil(range.low));
        const std::int64_t last = bound(std::floor(range.high));
        const Expr above = first > own.low ? x >= first : Expr();
        const Expr below = last < own.high ? x <= last : Expr();
        return !above.has_value() ? below : below.has_value() ? above & below : above;
    }
    if (is_narrow_float(x)) {
        const Interval ends = rounded_like(x, range);
        const Expr value = cast(x, DType::f32);
        return (value >= f32_from(ends.low)) & (value <= -f32_from(-ends.high));
    }
    const Expr value = cast(x, DType::f64);
    return (value >= range.low) & (value <= range.high);
}

/// For a sample inside the range, the index of the last edge that is not above it. At the top edge that is `bins`.
Expr edge_below(const Expr& x, int bins, Interval range) {
    const double width = (range.high - range.low) / bins;
    const bool even = is_power_of_two(width) && range.low + bins * width == range.high;
    if (even && is_narrow_integer(x) && is_whole(width) && is_whole(range.low) && is_whole(range.high)) {
        const int shift = std::countr_zero(static_cast<std::uint64_t>(width));
        const Expr offset = range.low == 0 ? x : x - static_cast<std::int64_t>(range.low);
        return shift == 0 ? offset : offset >> shift;
    }
    // A product with a power of two is exact, unless it is a negative number too small to tell from zero.
    const double first = range.low / width;
    if (even && is_narrow_float(x) && is_whole(first) && std::abs(first) <= 0x1p23 && (width <= 1 || range.low >= 0) &&
        std::abs(std::log2(width)) < 100) {
        const Expr index = graph::floating(operation, Opcode::floor, cast(x, DType::f32) * (1 / width));
        return range.low == 0 ? index : index - first;
    }
    const double reach = std::max(std::abs(range.low), std::abs(range.high));
    if (width < 4 * (reach - std::nextafter(reach, 0))) {
        fail(operation, "{} bins are too many for the range [{}, {}]: f64 cannot tell their edges apart", bins,
             range.low, range.high);
    }
    // A product finds the nearest edge, which then settles the side. Adding this number rounds to a whole one.
    const Expr rounder = graph::constant(0x1.8p52);
    const Expr value = cast(x, DType::f64);
    const Expr low = range.low;
    const Expr edge = fma(value - low, bins / (range.high - range.low), rounder) - rounder;
    return graph::modular(operation, Opcode::sub, DType::s32, cast(edge, DType::s32), value < edge * width + low);
}

/// Right only for the samples inside the range.
Expr bin_of(const Expr& x, int bins, Interval range) {
    const DType dtype = bins <= 256 ? DType::u8 : DType::u16;
    const Expr edge = edge_below(x, bins, range);
    if (is_narrow_integer(x) && edge.node()->range.high < bins) {
        return graph::modular(operation, Opcode::convert, dtype, edge);
    }
    // The cast puts a sample at a rounded low end in the first bin, and may do as much for the last.
    return cast(bins - 1 == graph::range_of(dtype).high ? edge : minimum(edge, bins - 1), dtype);
}

}  // namespace

Expr histogram(const Expr& x, int bins, Interval range, const Selection& selection) {
    const ops::Totals totals(operation, x, selection.mask, {.regions = &selection.regions});
    if (bins < 1 || bins > max_histogram_bins) {
        fail(operation, "there must be 1 to {} bins, not {}", max_histogram_bins, bins);
    }
    const double span = range.high - range.low;
    if (!(span > 0) || !std::isfinite(span) || !std::isfinite(bins / span)) {
        fail(operation, "the range must be finite, with low < high, but it is [{}, {}]", range.low, range.high);
    }
    Expr mask = selection.mask;
    if (const Expr within = inside(x, range); within.has_value()) {
        mask = mask.has_value() ? graph::bitwise(operation, Opcode::bit_and, within, mask != ops::zero()) : within;
    }
    return graph::histogram(bin_of(x, bins, range), mask, bins, totals.regions());
}

}  // namespace pixfuse
