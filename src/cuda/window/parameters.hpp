#pragma once

// What the host and the window kernel must agree on. Both compile this file, so it includes nothing.

namespace pixfuse::gpu {

/// A block keeps a table of the source rows of its band, whose height is a multiple of a run's.
inline constexpr int max_band_rows = 512;
inline constexpr int max_source_rows = max_band_rows + 254;

/// The taps of a weighted window follow it: those down from the centre, and then those across.
struct WindowGeometry {
    /// Of the area.
    double inverse;
    float short_inverse;
    int area;
    int height, width;
    /// How far above and to the left of a result its window starts.
    int top, left;
    /// An image is cut into tiles: strips of columns, by bands of rows.
    unsigned strip_columns, strips, band_rows, tiles;
    /// The runs of rows that share a pivot, in a tall box of floats.
    unsigned pivot_runs;
};

/// A side of 0 is one that is not compiled in.
constexpr int tap_count(int side) { return side == 0 ? 128 : side / 2 + 1; }

}  // namespace pixfuse::gpu
