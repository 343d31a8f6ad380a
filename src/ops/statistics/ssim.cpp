// SSIM, from the windows of s = a + b and d = a - b. With m for a mean and v for a variance, it is
//     (ms^2 - md^2 + 2 C1) (vs - vd + 2 C2) / ((ms^2 + md^2 + 2 C1) (vs + vd + 2 C2)),
// which takes four planes for the usual five. The rounding of the large vs counts only as far as the images differ.
//
// A variance is a mean square less a squared mean, which cancels when the samples lie far from 0 for their data range.
// So each image is first moved towards 0, and only bytes that fill no more than their data range stay in f32.

#include "ops/statistics/ssim.hpp"

#include "graph/pointwise.hpp"
#include "ops/filters/window.hpp"
#include "ops/statistics/data_range.hpp"
#include "ops/statistics/totals.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace ops {
namespace {

struct Similarity {
    Expr map;
    /// Whether each window is wholly inside the mask, if there is one.
    Expr inside;
};

ir::WindowSpec window_like(std::string_view operation, SsimLike like, ir::Weighting weighting) {
    switch (like) {
        case SsimLike::wang:
            return {ssim_window_side, weighting, 1.5};
        case SsimLike::skimage:
            return {7, weighting, std::numeric_limits<double>::infinity()};
    }
    fail(operation, "form number {} does not exist: use wang or skimage", static_cast<int>(like));
}

/// An image as `samples + centre`, in the units of `Planes::range`.
struct Centred {
    Expr samples;
    Expr centre;
};

/// The point of each channel's span that is nearest to 0. Moving by it takes no sample further from 0, as moving by a
/// mean would if there were an outlier.
Centred about_own_span(std::string_view operation, const Expr& x, const Expr& mask, double range) {
    const Totals totals(operation, x, mask, {});
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const auto finite_or = [&](double other) { return is_float(x.dtype()) ? where(isfinite(x), x, other) : x; };
    const Expr low = cast(totals.min(finite_or(infinity)), DType::f64);
    const Expr high = cast(totals.max(finite_or(-infinity)), DType::f64);
    const Expr centre = minimum(maximum(low, zero()), high);
    return {(cast(x, DType::f64) - centre) * (1 / range), centre * (1 / range)};
}

/// a + b and a - b, each less a centre. An empty centre is 0.
struct Planes {
    Centred sum;
    Centred difference;
    double range = 1;
    bool of_bytes = false;
};

Planes planes_of(std::string_view operation, const Expr& a, const Expr& b, const Expr& mask, double range) {
    const graph::Range span = graph::unite(a.node()->range, b.node()->range);
    // The last bound keeps the fourth power of the range within f32.
    if (a.node()->is_integer() && b.node()->is_integer() && size_of(narrowest(span)) == 1 &&
        static_cast<double>(span.high - span.low) <= range && range <= 1e6) {
        const Expr first = cast(a, DType::f32);
        const Expr second = cast(b, DType::f32);
        const Expr centre = static_cast<double>(span.low + span.high);
        return {{graph::arithmetic(operation, ir::Opcode::add, first, second) - centre, centre},
                {first - second, {}},
                range,
                true};
    }
    const Centred first = about_own_span(operation, a, mask, range);
    const Centred second = about_own_span(operation, b, mask, range);
    const Expr sum = graph::arithmetic(operation, ir::Opcode::add, first.samples, second.samples);
    return {{sum, first.centre + second.centre}, {first.samples - second.samples, first.centre - second.centre}};
}

Similarity similarity(std::string_view operation, const Expr& a, const Expr& b, const SsimOptions& options,
                      const Expr& absent = {}) {
    check_same_channels(operation, a, b);
    graph::check_mask(operation, a, options.mask);
    graph::check_mask(operation, b, options.mask);
    const Planes planes = planes_of(operation, a, b, options.mask, required_range(operation, a, b, options.data_range));
    const ir::WindowSpec window =
        window_like(operation, options.like, planes.of_bytes ? ir::Weighting::differences : ir::Weighting::samples);
    const auto filtered = [&](const Expr& x) { return windowed(operation, x, window, Windows::whole); };
    const Expr& sum = planes.sum.samples;

    // The planes of one window stage have one batch and one dtype.
    Expr outside;
    Expr inside;
    if (options.mask.has_value()) {
        outside = graph::repeat(cast(options.mask == zero(), sum.dtype()), sum, 1);
        inside = filtered(outside) == zero();
    }
    const auto plane = [&](const Expr& x) {
        const Expr present = absent.has_value() ? where(absent, zero(), x) : x;
        return outside.has_value() ? graph::repeat(present, outside, a.shape().channels) : present;
    };
    const Expr weight = absent.has_value() ? filtered(plane(cast(~absent, sum.dtype()))) : Expr();
    const Expr scale = absent.has_value() ? 1 / weight : Expr();
    const auto mean_of = [&](const Expr& x) { return scale.has_value() ? filtered(x) * scale : filtered(x); };

    // Scaling every covariance by n / (n - 1) is scaling C2 by the inverse.
    const int count = window.size.height * window.size.width;
    const double population = options.like == SsimLike::skimage ? (count - 1.0) / count : 1;
    const double c1 = (0.01 * planes.range) * (0.01 * planes.range);
    const double c2 = (0.03 * planes.range) * (0.03 * planes.range) * population;

    const auto moments = [&](const Centred& x) {
        const Expr samples = plane(x.samples);
        const Expr mean = mean_of(samples);
        const Expr variance = mean_of(samples * samples) - mean * mean;
        return std::pair(x.centre.has_value() ? mean + x.centre : mean,
                         planes.of_bytes ? variance : maximum(variance, zero()));
    };
    const auto [level, sum_variance] = moments(planes.sum);
    const auto [shift, difference_variance] = moments(planes.difference);
    const Expr brightness = fma(level, level, 2 * c1);
    const Expr contrast = sum_variance + 2 * c2;
    const Expr shift_squared = shift * shift;
    const Expr map = (brightness - shift_squared) * (contrast - difference_variance) /
                     ((brightness + shift_squared) * (contrast + difference_variance));
    return {weight.has_value() ? where(weight == zero(), 1, map) : map, inside};
}

}  // namespace

Expr mean_similarity(std::string_view operation, const Expr& a, const Expr& b, const SsimOptions& options,
                     const Expr& absent) {
    const Similarity windows = similarity(operation, a, b, options, absent);
    const Expr& map = windows.map;
    const Totals totals(operation, map, windows.inside, {.pooled = !options.per_channel});
    const std::int64_t pooled = options.per_channel ? 1 : map.shape().channels;
    return totals.sum(map) / (totals.selected() * graph::constant(pooled));
}

}  // namespace ops

StatExpr ssim(const Expr& a, const Expr& b, const SsimOptions& options) {
    return StatExpr(ops::mean_similarity("ssim", a, b, options));
}

Expr ssim_map(const Expr& a, const Expr& b, const SsimOptions& options) {
    const ops::Similarity windows = ops::similarity("ssim_map", a, b, options);
    const Expr& map = windows.map;
    const std::int64_t pooled = options.per_channel ? 1 : map.shape().channels;
    const Expr mean = pooled == 1 ? map : ops::across_channels(map, detail::add) / graph::constant(pooled);
    const Expr result = cast(mean, graph::float_type({a.node(), b.node()}));
    return windows.inside.has_value() ? where(windows.inside, result, ops::not_a_number()) : result;
}

}  // namespace pixfuse
