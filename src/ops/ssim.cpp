// SSIM, from the windows of s = a + b and d = a - b. With m for a mean and v for a variance, it is
//     (ms^2 - md^2 + 2 C1) (vs - vd + 2 C2) / ((ms^2 + md^2 + 2 C1) (vs + vd + 2 C2)),
// which takes four planes for the usual five. The rounding of the large vs counts only as far as the images differ.

#include "ops/ssim.hpp"

#include "graph/pointwise.hpp"
#include "ops/data_range.hpp"
#include "ops/totals.hpp"
#include "ops/window.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace ops {
namespace {

struct Similarity {
    Expr map;
    /// Whether each window is wholly inside the mask, if there is one.
    Expr inside;
};

Window window_like(std::string_view operation, SsimLike like) {
    switch (like) {
        case SsimLike::wang:
            return {ssim_window_side, 1.5, true};
        case SsimLike::skimage:
            return {7, std::numeric_limits<double>::infinity(), true};
    }
    fail(operation, "form number {} does not exist: use wang or skimage", static_cast<int>(like));
}

Similarity similarity(std::string_view operation, const Expr& a, const Expr& b, const SsimOptions& options) {
    check_same_channels(operation, a, b);
    graph::check_mask(operation, a, options.mask);
    const double range = required_range(operation, a, b, options.data_range);
    const Window window = window_like(operation, options.like);
    const DType real = graph::float_type({a.node(), b.node()});
    const Expr first = cast(a, real);
    const Expr second = cast(b, real);

    // Most samples lie between 0 and the range, and about its middle their squares are a quarter as large.
    const bool centred = !a.node()->is_integer() || a.node()->range.low >= 0;
    const Expr centre = centred ? range : 0.0;
    Expr sum = graph::arithmetic(operation, ir::Opcode::add, first, second) - centre;
    Expr difference = first - second;
    Expr inside;
    if (options.mask.has_value()) {
        // The planes of one core have one batch.
        const Expr outside = graph::repeat(cast(options.mask == zero(), real), sum, 1);
        sum = graph::repeat(sum, outside, a.shape().channels);
        difference = graph::repeat(difference, outside, a.shape().channels);
        inside = windowed(operation, outside, window) == zero();
    }

    const Expr sum_mean = windowed(operation, sum, window);
    const Expr difference_mean = windowed(operation, difference, window);
    const Expr level = sum_mean + centre;
    const Expr shift = difference_mean * difference_mean;
    const Expr sum_variance = windowed(operation, sum * sum, window) - sum_mean * sum_mean;
    const Expr difference_variance = windowed(operation, difference * difference, window) - shift;

    // Scaling every covariance by n / (n - 1) is scaling C2 by the inverse.
    const int count = window.size.height * window.size.width;
    const double population = options.like == SsimLike::skimage ? (count - 1.0) / count : 1;
    const Expr brightness = fma(level, level, 2 * (0.01 * range) * (0.01 * range));
    const Expr contrast = sum_variance + 2 * (0.03 * range) * (0.03 * range) * population;
    // Two quotients, because the product of the denominators is a fourth power of the range, and could leave f32.
    return {(brightness - shift) / (brightness + shift) *
                ((contrast - difference_variance) / (contrast + difference_variance)),
            inside};
}

}  // namespace

Expr mean_similarity(std::string_view operation, const Expr& a, const Expr& b, const SsimOptions& options) {
    const Similarity windows = similarity(operation, a, b, options);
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
    const Expr result = pooled == 1 ? map : ops::across_channels(map, detail::add) / graph::constant(pooled);
    return windows.inside.has_value() ? where(windows.inside, result, ops::not_a_number()) : result;
}

}  // namespace pixfuse
