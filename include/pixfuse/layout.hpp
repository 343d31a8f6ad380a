#pragma once

// Rearrangements. They change how the operands are read, so they add no pass and keep every bit.

#include <initializer_list>
#include <span>

#include "pixfuse/expr.hpp"

namespace pixfuse {

/// The pixels in `box`, which must lie wholly inside the image.
Expr crop(const Expr& x, Box box);

/// The mirror image. `Flip::both` is a half turn.
Expr flip(const Expr& x, Flip flip);

/// Rows become columns. `flip(transpose(x), Flip::horizontal)` is a quarter turn clockwise.
Expr transpose(const Expr& x);

/// Every `step.height`th row and `step.width`th column, from the first, like NumPy's `x[::2, ::2]`.
Expr subsample(const Expr& x, Size step);

/// One channel, counted from 0.
Expr channel(const Expr& x, int index);
inline StatExpr channel(const StatExpr& x, int index) { return StatExpr(channel(static_cast<const Expr&>(x), index)); }

/// The channels of all the parts, in order, in a dtype that holds them all. A number fills a channel.
Expr merge(std::span<const Expr> parts);
inline Expr merge(std::initializer_list<Expr> parts) { return merge(std::span(parts.begin(), parts.size())); }

enum class ColorOrder : std::uint8_t { rgb, bgr };

/// BT.601 luma, 0.299 R + 0.587 G + 0.114 B, in the dtype of `x`. u8 and u16 equal OpenCV's `cvtColor`.
/// Alpha is left out: of 4 channels it reads the first 3, and of 1 or 2 it returns the first.
Expr gray(const Expr& x, ColorOrder order = ColorOrder::rgb);

}  // namespace pixfuse
