#pragma once

// Filters that remove noise and keep edges.

#include "pixfuse/expr.hpp"

namespace pixfuse {

inline constexpr int max_median_side = 15;
inline constexpr int max_bilateral_side = 9;

/// The median of each window, channel by channel, in the dtype of `x`. It is NaN if the window holds one. The sides are
/// odd, up to `max_median_side`. The border is `edge` by default, as in `cv::medianBlur`.
Expr median_blur(const Expr& x, WindowSize window, const BorderOptions& border = {});

/// The mean of the pixels within `window / 2` of each pixel, weighted by Gaussians of their distance and of their
/// difference from it, as in `cv::bilateralFilter`. The difference is summed over the 1 to 4 channels. `window` is odd,
/// up to `max_bilateral_side`. The result is a float.
Expr bilateral(const Expr& x, int window, double sigma_color, double sigma_space, const BorderOptions& border = {});

}  // namespace pixfuse
