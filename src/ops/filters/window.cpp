#include "ops/filters/window.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "graph/neighbourhood.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"
#include "ops/statistics/data_range.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace ops {

Expr windowed(std::string_view operation, const Expr& x, const ir::WindowSpec& window, Windows which,
              ir::WindowPart part) {
    const bool whole = which == Windows::whole;
    const graph::Node& node = graph::image_operand(operation, x);
    const auto [height, width] = window.size;
    for (const int side : {height, width}) {
        if (side < 1 || side % 2 == 0 || side > max_window_side) {
            fail(operation, "the window's sides must be odd and from 1 to {}, but it is {} high and {} wide",
                 max_window_side, height, width);
        }
    }
    const Shape& shape = node.shape;
    if (whole && (shape.height < height || shape.width < width)) {
        fail(operation, "the images must be no smaller than the {} x {} window, but they are {} high and {} wide",
             height, width, shape.height, shape.width);
    }
    const DType result = graph::float_type({&node});
    const bool exact =
        window.weighting == ir::Weighting::none && node.is_integer() && size_of(narrowest(node.range)) <= 2;
    const DType samples = exact ? narrowest(node.range) : result;
    return graph::window(operation, window, x,
                         {.operand_dtype = samples,
                          .dtype = result,
                          .batch = shape.batch,
                          .height = shape.height - (whole ? height - 1 : 0),
                          .width = shape.width - (whole ? width - 1 : 0),
                          .part = part});
}

}  // namespace ops

namespace {

MeanStd<Expr> box_moments(std::string_view operation, const Expr& x, WindowSize window) {
    return {ops::windowed(operation, x, {window}),
            ops::windowed(operation, x, {window}, ops::Windows::all, ir::window_deviation)};
}

}  // namespace

Expr box_blur(const Expr& x, WindowSize window) { return ops::windowed("box_blur", x, {window}); }

Expr gaussian_blur(const Expr& x, double sigma, const GaussianOptions& options) {
    if (!std::isfinite(sigma) || sigma <= 0) {
        fail("gaussian_blur", "sigma must be positive and finite, not {}", sigma);
    }
    const double side = 2 * std::round(4 * sigma) + 1;
    if (!options.window && side > max_window_side) {
        fail("gaussian_blur", "a sigma of {} needs a window of {}, and the limit is {}: name a smaller window", sigma,
             side, max_window_side);
    }
    return ops::windowed("gaussian_blur", x,
                         {options.window ? *options.window : static_cast<int>(side), ir::Weighting::samples, sigma});
}

MeanStd<Expr> local_mean_std(const Expr& x, WindowSize window) { return box_moments("local_mean_std", x, window); }

Expr sauvola(const Expr& x, WindowSize window, double k, const SauvolaOptions& options) {
    const auto [mean, deviation] = box_moments("sauvola", x, window);
    if (!std::isfinite(k)) {
        fail("sauvola", "k must be finite, not {}", k);
    }
    return mean * fma(deviation, 2 * k / ops::required_range("sauvola", x, x, options.data_range), 1 - k);
}

}  // namespace pixfuse
