#pragma once

// Resizing by the rules of the library that a model was trained with. It runs in the same pass as the arithmetic before
// and after it, and gives the same bytes on the CPU and the GPU.

#include <cstdint>

#include "pixfuse/expr.hpp"

namespace pixfuse {

enum class Filter : std::uint8_t { nearest, box, bilinear, bicubic, lanczos, area };

/// Whose sampling positions, weights and rounding to follow. A filter that the library lacks is refused.
enum class Like : std::uint8_t {
    /// `Image.resize`: nearest, box, bilinear, bicubic and Lanczos, which all but nearest widen when they shrink.
    /// u8 equals that of the current Pillow, 13, with each channel on its own: colours are not weighted by alpha.
    pillow,
    /// `cv::resize`: nearest, bilinear and area. u8 equals its x86-64 build's.
    opencv,
    /// `interpolate` with `align_corners=False`: nearest, bilinear and bicubic, always in float.
    torch,
    /// Pins the rule of Pillow 13. It resizes the height first if that shrinks by more than twice as many pixels as the
    /// width does, and the order changes how u8 is rounded.
    pillow13,
    /// Pins the rule of Pillow 12.3, which resizes the width first unless an image is 100 times as tall as it is wide.
    /// Earlier releases differ only for such images.
    pillow12,
};

struct ResizeOptions {
    Filter filter = Filter::bilinear;
    Like like = Like::pillow;
    /// torch's argument of that name, for its bilinear and bicubic. It is refused with anything else.
    bool antialias = false;
};

/// The result has the dtype of `x`. Nearest copies samples. Otherwise, dtypes other than u8 follow the same taps in
/// float (f64 where f32 could not hold them), and integers are rounded and saturated once, at the end: cast `x` to f32
/// first to keep the fractions. An empty image, or a `size` with a side under 1, is refused.
Expr resize(const Expr& x, Size size, const ResizeOptions& options = {});

}  // namespace pixfuse
