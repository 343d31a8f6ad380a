#include "pixfuse/filters/nonlinear.hpp"

#include <cmath>
#include <map>
#include <numbers>

#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"
#include "ops/filters/taps.hpp"
#include "ops/statistics/totals.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {

Expr median_blur(const Expr& x, WindowSize window, const BorderOptions& border) {
    ops::check_window("median_blur", window, max_median_side, true);
    return ops::ranked("median_blur", x, ir::Combine::median, ops::rectangle(window),
                       {"median_blur", border, Border::edge});
}

Expr bilateral(const Expr& x, int window, double sigma_color, double sigma_space, const BorderOptions& border) {
    const graph::Node& node = graph::image_operand("bilateral", x);
    ops::check_window("bilateral", window, max_bilateral_side, true);
    if (!(sigma_color > 0 && sigma_space > 0)) {
        fail("bilateral", "both sigmas must be positive, but they are {} and {}", sigma_color, sigma_space);
    }
    if (node.shape.channels > 4) {
        fail("bilateral", "it needs 1 to 4 channels, not {}", node.shape.channels);
    }
    const ops::Outside outside("bilateral", border);
    const DType real = graph::float_type({&node});
    const Expr scale = std::min(std::sqrt(std::numbers::log2e / 2) / sigma_color, 1e38);
    std::map<int, Expr> by_distance;
    Expr sum = cast(x, real);
    Expr weights = graph::constant(1.0);
    for (const ir::Tap& tap : ops::rectangle(window)) {
        const int square = tap.dy * tap.dy + tap.dx * tap.dx;
        if (square == 0 || square > (window / 2) * (window / 2)) {
            continue;
        }
        const Expr other = ops::ranked("bilateral", x, ir::Combine::min, {tap}, outside);
        const Expr difference = ops::across_channels(absdiff(other, x), detail::add) * scale;
        const Expr near = graph::floating("bilateral", ir::Opcode::falloff,
                                          sqr(real == DType::f32 ? difference : cast(difference, DType::f32)));
        const double spatial = std::exp(-0.5 * square / (sigma_space * sigma_space));
        // A product that is too small for a normal float would be slow on some processors.
        const Expr weight = near * by_distance.try_emplace(square, spatial < 0x1p-40 ? 0 : spatial).first->second;
        sum = fma(weight, other, sum);
        weights = weights + weight;
    }
    return sum / weights;
}

}  // namespace pixfuse
