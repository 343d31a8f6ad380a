// The Gaussian blur: as a stencil if it is small, as a window up to the largest one, and past that as two long lines.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"
#include "ops/filters/window.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

using ops::Line;
using ops::Outside;
using ops::Weights;

constexpr std::string_view name = "gaussian_blur";

/// A GPU thread then holds all the rows of all channels in registers.
bool fits_a_stencil(const graph::Node& node, WindowSize window) {
    return std::max(window.height, window.width) <= 17 &&
           (window.height - 1) * node.shape.channels * size_of(graph::float_type({&node})) <= 192;
}

/// Each band of a stencil reads the rows above it again, so a tall one loses to the window stage unless pixels are
/// small.
bool suits_a_stencil(const graph::Node& node, WindowSize window) {
    return fits_a_stencil(node, window) &&
           (std::max(window.height, window.width) <= 9 || node.shape.channels * size_of(node.form.dtype) == 1);
}

/// A line of `reach` taps each way, for an axis of `length`. Taps that always fall on the same pixel are added
/// together, so it is never much longer than the axis.
Line long_line(double sigma, double reach, std::int64_t length, ir::Border border) {
    length = std::max<std::int64_t>(length, 1);
    const bool repeats = border != ir::Border::edge && border != ir::Border::constant;
    const std::int64_t period = border == ir::Border::wrap
                                    ? length
                                    : std::max<std::int64_t>(2 * length - (border == ir::Border::reflect ? 2 : 0), 1);
    if (repeats && sigma > 2.0 * static_cast<double>(period)) {
        // Every pixel of the period weighs the same by then.
        sigma = 2.0 * static_cast<double>(period);
        reach = 4 * sigma;
    }
    const auto last = static_cast<std::int64_t>(std::min(reach, static_cast<double>(repeats ? period / 2 : length)));
    const auto weight = [&](std::int64_t distance) {
        return std::exp(-0.5 * std::pow(static_cast<double>(distance) / sigma, 2));
    };
    std::vector<double> half(last + 1);
    const auto farthest = repeats ? static_cast<std::int64_t>(reach) : last;
    for (std::int64_t distance = -farthest; distance <= farthest; ++distance) {
        const std::int64_t phase = repeats ? std::abs(distance) % period : std::abs(distance);
        const std::int64_t place = repeats ? std::min(phase, period - phase) : phase;
        half[place] += weight(distance) / (place == 0 ? 1 : 2);
    }
    double total = 2 * std::reduce(half.begin(), half.end()) - half[0];
    if (static_cast<double>(farthest) < reach) {
        const double whole =
            sigma * std::sqrt(2 * std::numbers::pi) * std::erf((reach + 0.5) / sigma / std::numbers::sqrt2);
        half.back() += (whole - std::exchange(total, whole)) / 2;
    }
    std::ranges::transform(half, half.begin(), [&](double tap) { return tap / total; });
    return {half, true};
}

Expr of_opencv_bytes(const Expr& x, double sigma, WindowSize window, Outside outside) {
    if (!fits_a_stencil(*x.node(), window)) {
        // Every partial sum is a whole number of 65,536ths under 256, which f32 holds.
        const Expr mean = ops::windowed(name, x, {window, ir::Weighting::samples, sigma, true}, outside);
        return cast(floor(mean + graph::constant(0.5)), DType::u8);
    }
    // Fixed weights lose their common factor, after which the sums of the small windows fit 16 bits.
    int bits = 0;
    const auto line = [&](int side) {
        std::vector<double> half = ir::opencv_gaussian(side, sigma, true);
        int shared = 256;
        for (const double tap : half) {
            shared = std::gcd(shared, sigma > 0 ? 1 : static_cast<int>(256 * tap));
        }
        std::ranges::transform(half, half.begin(), [&](double tap) { return 256 * tap / shared; });
        bits += 8 - std::countr_zero(static_cast<unsigned>(shared));
        return Line{half, true};
    };
    const Line column = line(window.height);
    const Line row = line(window.width);
    const Expr sum = ops::separable(name, x, column, row, sigma > 0 ? Weights::whole_shares : Weights::fixed, outside);
    return ops::scaled_down(name, sum, bits, DType::u8);
}

}  // namespace

Expr gaussian_blur(const Expr& x, double sigma, const GaussianOptions& options) {
    const graph::Node& node = graph::image_operand(name, x);
    const bool like_opencv = options.like.has_value();
    if (like_opencv && options.like != Like::opencv) {
        fail(name, "it can only be like opencv; without that it follows SciPy");
    }
    if (!std::isfinite(sigma) || sigma < 0 || (sigma == 0 && !(like_opencv && options.window))) {
        fail(name, "sigma must be positive and finite, not {}. It may be 0 only like opencv, and with a window", sigma);
    }
    const Outside outside(name, {options.border, options.fill});
    const bool in_bytes = like_opencv && node.form.dtype == DType::u8;
    const double reach = like_opencv ? std::floor(std::nearbyint(std::min(sigma, 1e300) * (in_bytes ? 6 : 8) + 1) / 2)
                                     : std::round(4 * std::min(sigma, 1e300));
    if (!options.window && 2 * reach + 1 > max_window_side) {
        if (in_bytes) {
            fail(name,
                 "like opencv, a sigma of {} needs a window of {}, and the limit is {}: name a smaller window, or "
                 "leave out like",
                 sigma, 2 * reach + 1, max_window_side);
        }
        const auto line = [&](std::int64_t length) {
            return long_line(std::min(sigma, 1e300), reach, length, outside.border);
        };
        return ops::separable(name, x, line(node.shape.height), line(node.shape.width), Weights::real, outside);
    }
    const WindowSize window = options.window ? *options.window : 2 * static_cast<int>(reach) + 1;
    ops::check_window(name, window, max_window_side, true);
    if (in_bytes) {
        return of_opencv_bytes(x, sigma, window, outside);
    }
    if (sigma == 0) {
        const auto line = [](int side) { return Line{ir::opencv_gaussian(side, 0, false), true}; };
        return ops::separable(name, x, line(window.height), line(window.width), Weights::real, outside);
    }
    const ir::WindowSpec spec{window, ir::Weighting::samples, sigma};
    if (!suits_a_stencil(node, window)) {
        return ops::windowed(name, x, spec, outside);
    }
    const ir::WindowTaps taps(spec, graph::float_type({&node}));
    const auto line = [](const ir::WindowTaps::Taps& all, int side) {
        return Line{{all.begin(), all.begin() + side / 2 + 1}, true};
    };
    return ops::separable(name, x, line(taps.vertical, window.height), line(taps.horizontal, window.width),
                          Weights::real, outside);
}

}  // namespace pixfuse
