#pragma once

// Weighted sums of the pixels around each pixel, channel by channel. Kernels correlate, as OpenCV's do: they are not
// flipped, and the weight at (rows / 2, columns / 2) falls on the pixel itself. New weights compile nothing.

#include <vector>

#include "pixfuse/expr.hpp"

namespace pixfuse {

/// The kernel's sides are from 1 to `max_window_side`. The result is a float, which `cast` rounds in the same pass.
Expr filter2d(const Expr& x, const Matrix& kernel, const BorderOptions& border = {});

/// `filter2d` with the product of a `row` and a `column` of weights, in the time of their sum.
Expr separable_filter(const Expr& x, const std::vector<double>& row, const std::vector<double>& column,
                      const BorderOptions& border = {});

/// Positive where the image grows brighter to the right, and downwards.
struct Gradient {
    Expr dx;
    Expr dy;
};

/// Sobel's derivatives, unscaled. `size` is 3, 5 or 7, or 1 for plain differences of the two neighbours. Integers give
/// exact integers: u8 gives s16 up to a size of 5.
Gradient sobel(const Expr& x, int size = 3, const BorderOptions& border = {});

/// As `sobel`, with the weights 3, 10, 3 across each difference.
Gradient scharr(const Expr& x, const BorderOptions& border = {});

/// The sum of Sobel's second derivatives. A `size` of 1 takes the four nearest pixels, less four times their centre.
Expr laplacian(const Expr& x, int size = 1, const BorderOptions& border = {});

/// Blurs by 1 4 6 4 1 each way, and keeps every other row and column. Odd sides round up. It keeps the dtype, and
/// integers round halves up, as in `cv::pyrDown`.
Expr pyr_down(const Expr& x, const BorderOptions& border = {});

/// Doubles each side and blurs, as `cv::pyrUp` does. It keeps the dtype.
Expr pyr_up(const Expr& x);

}  // namespace pixfuse
