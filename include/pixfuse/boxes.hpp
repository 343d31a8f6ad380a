#pragma once

#include <cstdint>
#include <optional>

#include "pixfuse/expr.hpp"

namespace pixfuse {

enum class BoxFormat : std::uint8_t { xywh, xyxy };

/// K rectangles. Edges are rounded half to even and clipped to the image. A box with nothing left, a NaN, or no such
/// image is empty.
struct Boxes {
    /// An image or a view of K x 4 (or K x 1 x 4, or 1 x K x 4) u8, u16, s16, u32, s32, s64, f32 or f64. K may be 0. On
    /// the images' GPU, it is read there in stream order. On the CPU, it is read during `eval`.
    Expr corners{};
    /// Required for floats. Integers are `xywh` by default.
    std::optional<BoxFormat> format{};
    /// K x 1 or 1 x K integers where `corners` is: the image of each box.
    Expr image{};
};

}  // namespace pixfuse
