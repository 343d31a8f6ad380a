#pragma once

// The parameters of the window kernel. The host and the device both compile this file, so it includes nothing.

namespace pixfuse::gpu {

/// A block keeps a table of the input rows of its band, whose height is a multiple of a run's.
inline constexpr int max_band_rows = 512;
inline constexpr int max_input_rows = max_band_rows + 254;

/// In the kernel's parameter, a weighted window's taps follow this: the vertical ones from the centre outwards, and
/// then the horizontal ones.
struct WindowGeometry {
    /// 1 / area, in both precisions.
    double inverse;
    float short_inverse;
    int area;
    int height, width;
    /// How far above and to the left of a result its window starts.
    int top, left;
    /// An image is cut into tiles: strips of columns, by bands of rows.
    unsigned strip_columns, strips, band_rows, tiles;
    /// How many runs of rows share a pivot, in a tall box of floats.
    unsigned pivot_runs;
};

/// A side of 0 is one that is not compiled in.
constexpr int tap_count(int side) { return side == 0 ? 128 : side / 2 + 1; }

}  // namespace pixfuse::gpu
