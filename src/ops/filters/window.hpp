#pragma once

// The windows that blurs, local statistics and SSIM are composed from.

#include <string_view>

#include "ir/window.hpp"
#include "ops/filters/taps.hpp"
#include "pixfuse/windows.hpp"

namespace pixfuse::ops {

/// Whether a result is as large as its image, or leaves out the windows that cross a border.
enum class Windows : std::uint8_t { all, whole };

/// A result of the window about each pixel of `x`. Only a box has a deviation.
Expr windowed(std::string_view operation, const Expr& x, const ir::WindowSpec& window, Windows which = Windows::all,
              ir::WindowPart part = ir::window_mean);

/// The mean of every window, with any border.
Expr windowed(std::string_view operation, const Expr& x, const ir::WindowSpec& window, Outside outside);

}  // namespace pixfuse::ops
