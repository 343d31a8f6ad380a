#pragma once

// Functions of the window around each pixel, channel by channel. One window runs in a single pass with the pointwise
// work before it, and the pointwise work and totals after it. A second window, or a histogram, reads its result from a
// full-size temporary. Past a border the image is reflected without repeating its edge (dcb|abcd|cba), as often as the
// window needs. Results are f32, or f64 for f64 and for integers past 24 bits: `cast` rounds them to another dtype in
// the same pass. A NaN or an Inf spoils only the windows that hold it.

#include <optional>

#include "pixfuse/statistics.hpp"

namespace pixfuse {

/// The mean of each window. Its cost hardly grows with the window.
Expr box_blur(const Expr& x, WindowSize window);

struct GaussianOptions {
    /// By default it reaches `round(4 * sigma)` pixels each way, as SciPy's does.
    std::optional<WindowSize> window{};
};

/// The mean of each window, weighted by exp(-d^2 / (2 sigma^2)) at a distance of d pixels.
Expr gaussian_blur(const Expr& x, double sigma, const GaussianOptions& options = {});

/// The mean and the population's deviation of each window. Sums are exact for integers of up to 16 bits, and others
/// are taken about one of the window's own samples, so the deviation does not cancel: a flat window's is 0.
MeanStd<Expr> local_mean_std(const Expr& x, WindowSize window);

struct SauvolaOptions {
    /// The span of possible values: 255 for u8, and required otherwise. Sauvola's R is half of it.
    std::optional<double> data_range{};
};

/// Sauvola's threshold, mean * (1 + k * (deviation / R - 1)). `x > sauvola(x, 15)` binarises a page in one pass.
Expr sauvola(const Expr& x, WindowSize window, double k = 0.2, const SauvolaOptions& options = {});

}  // namespace pixfuse
