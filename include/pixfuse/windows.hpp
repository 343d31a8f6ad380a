#pragma once

// Means of the window around each pixel, channel by channel. Small blurs chain with other filters in one pass. A larger
// window runs in one pass with the pointwise work before it, and the pointwise work and totals after it. Results are
// f32, or f64 for f64 and for integers past 24 bits: `cast` rounds them to another dtype in the same pass. A NaN or an
// Inf spoils only the windows that hold it.

#include <optional>

#include "pixfuse/resize.hpp"
#include "pixfuse/statistics.hpp"

namespace pixfuse {

/// The mean of each window. Its cost hardly grows with the window.
Expr box_blur(const Expr& x, WindowSize window, const BorderOptions& border = {});

struct GaussianOptions {
    /// By default it reaches `round(4 * sigma)` pixels each way, as SciPy's does, however far that is.
    std::optional<WindowSize> window{};
    /// `Like::opencv` takes the weights and the default window of `cv::GaussianBlur`, and a sigma of 0 if there is a
    /// window. u8 then gives u8, which equals OpenCV's.
    std::optional<Like> like{};
    /// As in `BorderOptions`.
    std::optional<Border> border{};
    double fill = 0;
};

/// The mean of each window, weighted by exp(-d^2 / (2 sigma^2)) at a distance of d pixels.
Expr gaussian_blur(const Expr& x, double sigma, const GaussianOptions& options = {});

/// The mean and the population's deviation of each window. Sums are exact for integers of up to 16 bits, and others
/// are taken about one of the window's own samples, so the deviation does not cancel: a flat window's is 0.
MeanStd<Expr> local_mean_std(const Expr& x, WindowSize window, const BorderOptions& border = {});

struct SauvolaOptions {
    /// The span of possible values: 255 for u8, and required otherwise. Sauvola's R is half of it.
    std::optional<double> data_range{};
    /// As in `BorderOptions`.
    std::optional<Border> border{};
    double fill = 0;
};

/// Sauvola's threshold, mean * (1 + k * (deviation / R - 1)). `x > sauvola(x, 15)` binarises a page in one pass.
Expr sauvola(const Expr& x, WindowSize window, double k = 0.2, const SauvolaOptions& options = {});

}  // namespace pixfuse
