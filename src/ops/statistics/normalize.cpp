#include "pixfuse/normalize.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "ops/statistics/totals.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

using graph::constant;
using ops::Totals;
using ops::zero;

/// `x` in a float type that is as fine as the result's.
Expr widened(const Expr& x, const NormalizeOptions& options) {
    const DType result = options.dtype.value_or(DType::f32);
    const bool fine = result != DType::f32 && size_of(result) >= 4;
    return cast(x, fine ? DType::f64 : graph::float_type({x.node()}));
}

Expr finish(const Expr& scaled, const NormalizeOptions& options) {
    const auto typed = [&](const Expr& x) { return options.dtype ? graph::cast("normalize", x, *options.dtype) : x; };
    // The mask comes last, so that all before it can be one table of bytes.
    return options.mask.has_value() ? typed(where(options.mask, typed(scaled), zero())) : typed(scaled);
}

/// A power of two that keeps the span of floats, and its reciprocal, finite in `dtype`.
Expr safe_factor(const Expr& span, DType dtype) {
    const double large = dtype == DType::f32 ? 0x1p90 : 0x1p900;
    const Expr tiny = (span > zero()) & (span < constant(1 / large));
    return where(span > constant(large), constant(1 / large), where(tiny, constant(large), constant(1.0)));
}

}  // namespace

Expr normalize(const Expr& x, Norm kind, double to, const NormalizeOptions& options) {
    const Totals totals("normalize", x, options.mask, {.pooled = true});
    if (!std::isfinite(to)) {
        fail("normalize", "the norm to scale to must be finite, not {}", to);
    }
    const Expr norm = totals.norm(abs(x), kind);
    // Dividing, unlike multiplying by a reciprocal, takes the largest magnitude to exactly 1.
    const auto divisor = [&](const Expr& size) { return where(size == zero(), constant(1.0), size / to); };
    const Expr value = widened(x, options);
    if (!is_float(x.dtype())) {
        return finish(value / divisor(norm), options);
    }
    const Expr factor = safe_factor(norm, value.dtype());
    return finish(value * factor / divisor(norm * factor), options);
}

Expr normalize(const Expr& x, Interval range, const NormalizeOptions& options) {
    const Totals totals("normalize", x, options.mask, {.pooled = true});
    if (!std::isfinite(range.high - range.low) || range.low > range.high) {
        fail("normalize", "the range must be finite, with low <= high, but it is [{}, {}]", range.low, range.high);
    }
    const Expr value = widened(x, options);
    const Expr min = cast(totals.min(x), DType::f64);
    const Expr max = cast(totals.max(x), DType::f64);
    Expr span = max - min;
    Expr above_min;
    if (is_float(x.dtype())) {
        const Expr factor = safe_factor(span, value.dtype());
        span = max * factor - min * factor;
        above_min = fma(value, factor, -(min * factor));
    } else {
        above_min = value - min;
    }
    const Expr flat = span == zero();
    const Expr high = range.high;
    const Expr scaled = fma(above_min, where(flat, zero(), (range.high - range.low) / span), range.low);
    const Expr top = where(flat, ops::not_a_number(), max);
    return finish(where(value == top, high, minimum(scaled, high)), options);
}

}  // namespace pixfuse
