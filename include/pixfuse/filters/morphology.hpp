#pragma once

// Morphology of bool, integer and float images, channel by channel. Results keep the dtype. Pixels outside the image
// are left out, and a NaN spoils the windows that hold it.

#include <optional>

#include "pixfuse/expr.hpp"

namespace pixfuse {

/// The pixels that count, with sides from 1 to `max_window_side`. As in OpenCV, (rows / 2, columns / 2) lies on the
/// pixel itself, and a dilation does not mirror it. A rectangle's cost grows only with the logarithm of its sides.
struct Footprint {
    Footprint(int side) : size(side) {}
    Footprint(int height, int width) : size(height, width) {}
    Footprint(WindowSize size) : size(size) {}

    /// Those where `selected` is not zero.
    Footprint(Matrix selected) : size(selected.rows, selected.columns), selected(std::move(selected)) {}

    WindowSize size;
    std::optional<Matrix> selected;
};

/// The least sample under the footprint, and the greatest. Where it holds no pixel of the image, they are the highest
/// and the lowest value of the dtype.
Expr erode(const Expr& x, const Footprint& window);
Expr dilate(const Expr& x, const Footprint& window);

/// `dilate(erode(x))`, which removes bright specks, and `erode(dilate(x))`, which fills dark ones.
Expr opening(const Expr& x, const Footprint& window);
Expr closing(const Expr& x, const Footprint& window);

}  // namespace pixfuse
