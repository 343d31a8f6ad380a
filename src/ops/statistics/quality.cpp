#include "pixfuse/quality.hpp"

#include <cmath>
#include <numbers>

#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "ops/statistics/data_range.hpp"
#include "ops/statistics/ssim.hpp"
#include "ops/statistics/totals.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

using ir::Field;
using ops::across_channels;
using ops::Totals;
using ops::zero;

Expr difference_of_images(std::string_view operation, const Expr& a, const Expr& b) {
    ops::check_same_channels(operation, a, b);
    return ops::difference(operation, a, b);
}

Expr mean_square(const Expr& squares, const Expr& pixels, int channels) {
    return squares / (pixels * graph::constant(std::int64_t{channels}));
}

Expr decibels(const Expr& mse, double data_range) {
    return log(data_range * data_range / mse) * graph::constant(10 / std::numbers::ln10);
}

/// Only floats can hold a NaN or an infinity.
bool are_floats(const Expr& a, const Expr& b) { return is_float(a.dtype()) && is_float(b.dtype()); }

// NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
Expr both_nan(const Expr& a, const Expr& b) { return (a != a) & (b != b); }

/// 0 where both images hold NaN, or the same infinity.
Expr judged_difference(const Expr& a, const Expr& b) {
    const Expr plain = difference_of_images("compare", a, b);
    return are_floats(a, b) ? where(both_nan(a, b), zero(), where(a == b, zero(), plain)) : plain;
}

Expr judged_similarity(const Expr& a, const Expr& b, const SsimOptions& options) {
    const Expr absent = are_floats(a, b) ? both_nan(a, b) | ((a == b) & ~isfinite(a)) : Expr();
    return ops::mean_similarity("compare", a, b, options, absent);
}

/// Whether each pixel has a channel whose difference is above the tolerance, or NaN.
Expr differs(const Expr& difference, const Expr& largest, const Expr& given) {
    const Expr tolerance = given.has_value() ? given : zero();
    if (const graph::Number* number = graph::number_of(*tolerance.node());
        number != nullptr && (number->integer < 0 || !(number->real >= 0))) {
        fail("compare", "the tolerance must be 0 or more, not {}", static_cast<double>(number->integer) + number->real);
    }
    const Expr& tested = tolerance.shape().channels == 1 ? largest : difference;
    const Expr within = graph::comparison("compare", ir::Opcode::le, tested, tolerance);
    return ~across_channels(within, detail::bit_and);
}

}  // namespace

StatExpr psnr(const Expr& a, const Expr& b, const PsnrOptions& options) {
    const Expr difference = difference_of_images("psnr", a, b);
    const Totals totals("psnr", difference, options.mask, {.pooled = true, .regions = &options.regions});
    const double range = ops::required_range("psnr", a, b, options.data_range);
    return StatExpr(decibels(mean_square(totals.sqr_sum(difference), totals.selected(), a.shape().channels), range));
}

Comparison<StatExpr> compare(const Expr& a, const Expr& b, const CompareOptions& options) {
    const Expr difference = judged_difference(a, b);
    const Totals totals("compare", difference, options.mask, {.pooled = true, .regions = &options.regions});
    if (options.ssim && totals.regions()) {
        fail("compare", "SSIM is not taken over regions: crop each, or leave ssim off");
    }
    const std::optional<double> range = ops::known_range("compare", a, b, options.data_range);

    const Expr largest = across_channels(difference, detail::maximum);
    const auto worst = [&](Field field) { return totals.field(ir::AccumulatorKind::first_max, field, largest); };
    const Expr worst_x = worst(Field::x);
    const Expr squares = totals.sqr_sum(difference);
    const Expr pixels = graph::repeat(totals.selected(), squares, 1);
    const Expr mse = mean_square(squares, pixels, a.shape().channels);
    const Expr differing = totals.count(differs(difference, largest, options.tolerance));
    const Expr unknown = graph::repeat(ops::not_a_number(), squares, 1);
    const bool has_ssim = options.ssim && range && std::min(a.shape().height, a.shape().width) >= ssim_window_side;
    const Comparison<Expr> result{
        .pixels = pixels,
        .inf = cast(where(worst_x < zero(), zero(), worst(Field::value)), DType::f64),
        .l1 = totals.sum(difference),
        .l2 = sqrt(squares),
        .mse = mse,
        .psnr = range ? decibels(mse, *range) : unknown,
        .differing = differing,
        .worst = {worst_x, worst(Field::y)},
        .passed = (differing == zero()) & (pixels != zero()),
        .ssim = has_ssim ? judged_similarity(a, b, {options.mask, range}) : unknown,
    };
    return result.map([](const Expr& part) { return StatExpr(part); });
}

}  // namespace pixfuse
