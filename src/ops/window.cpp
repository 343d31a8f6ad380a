#include "ops/window.hpp"

#include <cmath>
#include <numeric>
#include <tuple>

#include "core/fail.hpp"
#include "core/per_thread.hpp"
#include "graph/core.hpp"
#include "graph/pointwise.hpp"
#include "graph/sink.hpp"
#include "ops/data_range.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace ops {
namespace {

ir::Taps gaussian_taps(int side, double sigma, DType dtype) {
    ir::Taps taps{1};
    const int reach = side / 2;
    for (int distance = 1; distance <= reach; ++distance) {
        taps.at(distance) = std::exp(-0.5 * (distance / sigma) * (distance / sigma));
    }
    const auto total = [&] { return std::accumulate(&taps[1], &taps[1] + reach, taps[0] / 2) * 2; };
    const auto rounded = [&](double tap) { return dtype == DType::f32 ? static_cast<float>(tap) : tap; };
    const double scale = 1 / total();
    std::ranges::transform(taps, taps.begin(), [&](double tap) { return rounded(tap * scale); });
    // Taps that miss a total of 1 would bias every variance by that share of the squared mean, so ever smaller taps
    // take up what rounding has left.
    for (int distance = 0; distance <= reach; ++distance) {
        double& tap = taps.at(distance);
        const double correction = (1 - total()) / (distance == 0 ? 1 : 2);
        tap = std::abs(correction) < 1e-6 * tap ? rounded(tap + correction) : tap;
    }
    return taps;
}

ir::Taps taps_of(const Window& window, int side, DType dtype) {
    if (!window.by_differences) {
        return gaussian_taps(side, window.sigma, dtype);
    }
    ir::Taps taps = gaussian_taps(side, window.sigma, DType::f64);
    std::partial_sum(taps.rbegin(), taps.rend(), taps.rbegin());
    return taps;
}

/// Nodes share a core only through one spec, so the latest are kept. That also spares a repeated call its taps.
std::shared_ptr<const ir::WindowSpec> spec_for(const Window& window, DType dtype, const Shape& shape) {
    const auto [height, width] = window.size;
    const std::tuple key{height, width,       window.sigma, window.whole, window.by_differences,
                         dtype,  shape.batch, shape.height, shape.width};
    using Entry = std::pair<std::remove_const_t<decltype(key)>, std::shared_ptr<const ir::WindowSpec>>;
    auto& recent = per_thread<std::array<Entry, 8>>();
    auto* found = std::ranges::find(recent, key, &Entry::first);
    if (found == recent.end()) {
        const auto weighting = window.by_differences ? ir::Weighting::differences : ir::Weighting::samples;
        *--found = {key, window.sigma == 0
                             ? std::make_shared<ir::WindowSpec>(window.size)
                             : std::make_shared<ir::WindowSpec>(window.size, weighting, taps_of(window, height, dtype),
                                                                taps_of(window, width, dtype))};
    }
    std::rotate(recent.begin(), found, found + 1);
    return recent.front().second;
}

}  // namespace

Expr windowed(std::string_view operation, const Expr& x, const Window& window, ir::WindowPart part) {
    const graph::Node& node = graph::image_operand(operation, x);
    const auto [height, width] = window.size;
    for (const int side : {height, width}) {
        if (side < 1 || side % 2 == 0 || side > max_window_side) {
            fail(operation, "the window's sides must be odd and from 1 to {}, but it is {} high and {} wide",
                 max_window_side, height, width);
        }
    }
    const Shape& shape = node.shape;
    if (window.whole && (shape.height < height || shape.width < width)) {
        fail(operation, "the images must be no smaller than the {} x {} window, but they are {} high and {} wide",
             height, width, shape.height, shape.width);
    }
    const DType result = graph::float_type({&node});
    const bool exact = window.sigma == 0 && node.is_integer() && size_of(narrowest(node.range)) <= 2;
    const DType samples = exact ? narrowest(node.range) : result;
    return graph::core(operation, spec_for(window, samples, shape), x,
                       {.operand_dtype = samples,
                        .dtype = result,
                        .batch = shape.batch,
                        .height = shape.height - (window.whole ? height - 1 : 0),
                        .width = shape.width - (window.whole ? width - 1 : 0),
                        .part = part});
}

}  // namespace ops

namespace {

MeanStd<Expr> box_moments(std::string_view operation, const Expr& x, WindowSize window) {
    return {ops::windowed(operation, x, {window}), ops::windowed(operation, x, {window}, ir::window_deviation)};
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
    return ops::windowed("gaussian_blur", x, {options.window ? *options.window : static_cast<int>(side), sigma});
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
