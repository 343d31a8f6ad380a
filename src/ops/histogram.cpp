#include <bit>
#include <cmath>
#include <optional>

#include "core/fail.hpp"
#include "graph/pointwise.hpp"
#include "ops/totals.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

using ir::Opcode;

struct Binned {
    Expr bin;
    /// Empty if every sample has a bin.
    Expr inside;
};

/// Integers in bins that are a whole power of two wide need only a subtraction and a shift.
std::optional<Binned> bin_by_shifting(const Expr& x, int bins, Interval range, DType bin_type) {
    const double width = (range.high - range.low) / bins;
    const auto whole = [](double value) { return std::abs(value) <= 0x1p52 && value == std::floor(value); };
    const graph::Node& node = *x.node();
    if (!node.is_integer() || size_of(node.form.dtype) == 8 || !whole(range.low) || !whole(range.high) ||
        !whole(width) || !std::has_single_bit(static_cast<std::uint64_t>(width))) {
        return {};
    }
    const auto low = static_cast<std::int64_t>(range.low);
    const auto last = static_cast<std::int64_t>(range.high) - 1;
    const int shift = std::countr_zero(static_cast<std::uint64_t>(width));
    const Expr offset = low == 0 ? x : x - low;
    Binned binned{graph::modular("histogram", Opcode::convert, bin_type, shift == 0 ? offset : offset >> shift), {}};
    if (!graph::Range{low, last}.holds(node.range)) {
        binned.inside = (x >= low) & (x <= last);
    }
    return binned;
}

/// The edges are low + i * width in f64. A product finds the bin to within one, and the edges settle it.
Binned bin_by_edges(const Expr& x, int bins, Interval range, DType bin_type) {
    const Expr value = cast(x, DType::f64);
    const Expr low = range.low;
    const Expr width = (range.high - range.low) / bins;
    const Expr half = graph::constant(0.5);
    const Expr edge =
        graph::floating("histogram", Opcode::floor, fma(value - low, bins / (range.high - range.low), half));
    const Expr bin = minimum(edge - (value < edge * width + low), static_cast<double>(bins - 1));
    return {cast(bin, bin_type), (value >= low) & (value < range.high)};
}

}  // namespace

Expr histogram(const Expr& x, int bins, Interval range, const Selection& selection) {
    const ops::Totals totals("histogram", x, selection.mask, {.regions = &selection.regions});
    if (bins < 1 || bins > max_histogram_bins) {
        fail("histogram", "there must be 1 to {} bins, not {}", max_histogram_bins, bins);
    }
    const double span = range.high - range.low;
    if (!(span > 0) || !std::isfinite(span) || !std::isfinite(bins / span)) {
        fail("histogram", "the range must be finite, with low < high, but it is [{}, {})", range.low, range.high);
    }
    const DType bin_type = bins <= 256 ? DType::u8 : DType::u16;
    std::optional<Binned> binned = bin_by_shifting(x, bins, range, bin_type);
    if (!binned) {
        binned = bin_by_edges(x, bins, range, bin_type);
    }
    Expr mask = selection.mask;
    if (binned->inside.has_value()) {
        mask = mask.has_value() ? graph::bitwise("histogram", Opcode::bit_and, binned->inside, mask != ops::zero())
                                : binned->inside;
    }
    return graph::histogram(binned->bin, mask, bins, totals.regions());
}

}  // namespace pixfuse
