#pragma once

// How a resize is shaped into kernels and tiles.

#include "cuda/launch/tuning.hpp"
#include "cuda/resize/parameters.hpp"
#include "ir/resize.hpp"

namespace pixfuse::cuda {

/// What the stage fixes.
struct ResizeTuning {
    /// `in_pairs` is for sizes at which a widening filter has at most two taps.
    ResizeTuning(const ir::ResizeStage& stage, bool in_pairs);

    ir::ResizeMethod method;
    /// The most along each axis, or 0 if that grows with the scale.
    int fixed_taps = 0;
    int planes = 0;
    int sample_bytes = 0;
    /// The staged kernel's groups are of source pixels. The direct kernel unrolls the rows of its output.
    Tuning shape;
    /// How many blocks a multiprocessor should hold, which limits their registers.
    int min_blocks = 1;
    /// How many times a block of the direct kernel may repeat.
    int max_rounds = 1;
    /// For the listed frames among the parameters.
    int frame_bytes = 0;
    int max_frames = 0;

    [[nodiscard]] bool is_direct() const { return fixed_taps != 0; }
    [[nodiscard]] int frame_table_bytes() const { return std::max(max_frames * frame_bytes, 8); }
};

struct ResizeTiles {
    int column_bits = 0;
    int rows = 0;
    gpu::SharedLayout shared{};
    int shared_bytes = 0;
    bool is_unfused = false;
};

ResizeTiles choose_tiles(const ResizeTuning& tuning, const ir::Arguments& arguments, const ir::ResizeBounds& bounds,
                         int multiprocessors, int max_shared_bytes);

}  // namespace pixfuse::cuda
