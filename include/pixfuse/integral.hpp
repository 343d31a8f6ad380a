#pragma once

// Summed-area tables. Entry (y, x) of a table sums the samples above row y and left of column x, so a table is one
// larger than its image each way, and its first row and column are 0.

#include <optional>

#include "pixfuse/expr.hpp"

namespace pixfuse {

struct IntegralOptions {
    /// u32, s32, s64, f32 or f64. By default s64 for integers, and f64 for floats and for squares that pass 32 bits.
    std::optional<DType> dtype{};
    /// An integer dtype that an image of this size could overflow is refused, unless it may wrap.
    bool wrap = false;
};

/// The tables of the samples and of their squares. Evaluated together, they come from the same reads.
Expr integral(const Expr& x, const IntegralOptions& options = {});
Expr sqr_integral(const Expr& x, const IntegralOptions& options = {});

/// The population's deviation in `window`, moved over every place where it lies wholly inside the image: for an
/// H x W image, an f32 image of H + 1 - window.y - window.height by W + 1 - window.x - window.width.
/// Corners subtract modulo the table's width, so a table that wrapped is right while each window's own total fits.
Expr rect_std(const Expr& sums, const Expr& squares, Box window);

}  // namespace pixfuse
