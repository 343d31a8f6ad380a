#pragma once

// The parameters of the resize kernels. The host and the device both compile this file.

#include "ir/shared/resize_passes.hpp"

namespace pixfuse::gpu {

/// The input rows that a block stages at a time: one for each lane of a warp.
inline constexpr int staged_rows = 32;
inline constexpr int resize_threads = 256;

/// The most rows, and the most columns, of a tile whose filter has a fixed number of taps.
inline constexpr int direct_tile_side = 128;

/// A listed frame is this, and then a `FramePlane` for each load.
struct FrameHeader {
    int height, width;
};

struct FramePlane {
    char* data;
    long long row, pixel, channel;
};

/// Where the parts of a block's shared memory start, in bytes, and their pitches in cells or weights.
struct SharedLayout {
    int column_weights, row_weights, staged, middle;
    int column_cells, row_cells, staged_pitch, middle_pitch;
};

/// A kernel's parameter is the stage's, the input's, this, and a table of listed frames.
struct ResizeLaunch {
    ir::Fitting fitting;
    ir::BoxList boxes;
    unsigned long long pad;
    /// For unfused.cuh: the first pass's results, its blocks for each item, and whether this launch is that pass.
    char* middle;
    unsigned middle_blocks, is_first_pass;
    ir::Quirks quirks;
    /// The frames in the table, and the item that is the launch's first.
    int first_frame, frame_count, first_item;
    /// A tile has 2^column_bits columns.
    int column_bits, tile_rows;
    unsigned tiles_per_row, tiles;
    SharedLayout shared;
};

}  // namespace pixfuse::gpu
