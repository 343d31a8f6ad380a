#pragma once

// Each colour space, to and from RGB. All take and give three channels of `dtype`, which is u8, u16 or a float.

#include <array>

#include "pixfuse/color.hpp"

namespace pixfuse::ops {

using Channels = std::array<Expr, 3>;

/// `space` is `ycrcb` or `yuv`.
Channels luma_chroma_from_rgb(const Channels& rgb, ColorSpace space, DType dtype);
Channels rgb_from_luma_chroma(const Channels& given, ColorSpace space, DType dtype);

// These four take no u16.
Channels hsv_from_rgb(const Channels& rgb, DType dtype);
Channels rgb_from_hsv(const Channels& hsv, DType dtype);
Channels lab_from_rgb(const Channels& rgb, DType dtype);
Channels rgb_from_lab(const Channels& lab, DType dtype);

}  // namespace pixfuse::ops
