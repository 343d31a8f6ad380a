#pragma once

// The window cores that blurs, local statistics and SSIM are composed from.

#include <string_view>

#include "ir/window.hpp"
#include "pixfuse/windows.hpp"

namespace pixfuse::ops {

struct Window {
    WindowSize size;
    /// Of a Gaussian weighting, which is flat at infinity. With 0 it is a box, which is summed and has a deviation.
    double sigma = 0;
    /// Whether to leave out the windows that cross a border.
    bool whole = false;
    /// Of a weighted window of finite samples: whether to weigh their differences, which rounds less.
    bool by_differences = false;
};

/// A result of the window about each pixel of `x`. Equal windows over images of one size and type share a core.
Expr windowed(std::string_view operation, const Expr& x, const Window& window, ir::WindowPart part = ir::window_mean);

}  // namespace pixfuse::ops
