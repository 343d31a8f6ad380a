#pragma once

// The building blocks of filters. Near neighbours are read in the same pass as the work before and after them, and what
// they read is computed once for each pixel. A border applies to the image that it is given, so a chain of filters
// equals the same filters run one by one.

#include "pixfuse/expr.hpp"

namespace pixfuse {

/// The image whose pixel (y, x) is the one at (y + dy, x + dx).
Expr neighbor(const Expr& x, int dy, int dx, const BorderOptions& border = {});

struct Coordinates {
    Expr x;
    Expr y;
};

/// The column and the row of each pixel of `like`, as s32 images of one channel. They take no memory.
Coordinates coordinates(const Expr& like);

struct Margins {
    int top = 0;
    int bottom = 0;
    int left = 0;
    int right = 0;
};

/// The image with these margins, none of them negative. The border is `constant` by default, and must be for an empty
/// image.
Expr pad(const Expr& x, Margins margins, const BorderOptions& border = {});

}  // namespace pixfuse
