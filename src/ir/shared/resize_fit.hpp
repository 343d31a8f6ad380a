#pragma once

// Where an item of a resize lands. Both back ends compile this file.

#include "ir/shared/numbers.hpp"

namespace pixfuse::ir {

/// The resized image along one axis of the output: it starts at `start`, which is negative where it is cropped.
struct Reach {
    long long start = 0;
    long long length = 0;
};

struct Placed {
    Reach horizontal;
    Reach vertical;
};

struct Fitting {
    /// As `pixfuse::Fit`.
    enum Kind : int { stretch, crop, letterbox };

    Kind kind = stretch;
    int short_side = 0;
    int height = 0;
    int width = 0;

    [[nodiscard]] Placed place(int source_height, int source_width) const {
        if (source_height == 0 || source_width == 0) {
            return {};
        }
        const double h = source_height;
        const double w = source_width;
        if (kind == crop) {
            const auto long_side = static_cast<long long>(smaller(short_side * larger(h, w) / smaller(h, w), 0x1p50));
            return {centred(w <= h ? short_side : long_side, width), centred(w <= h ? long_side : short_side, height)};
        }
        if (kind == letterbox) {
            const double ratio = smaller(height / h, width / w);
            const auto scaled = [=](double side) {
                return static_cast<long long>(larger(nearest_even(side * ratio), 1.0));
            };
            return {centred(scaled(w), width), centred(scaled(h), height)};
        }
        return {{0, width}, {0, height}};
    }

private:
    static Reach centred(long long length, int side) {
        const double excess = static_cast<double>(length - side) / 2;
        return {-static_cast<long long>(excess > 0 ? nearest_even(excess) : excess), length};
    }
};

}  // namespace pixfuse::ir
