#pragma once

// How a resample is shaped into kernels and tiles.

#include "cuda/kernels/resample_parameters.hpp"
#include "cuda/tuning.hpp"
#include "ir/resample.hpp"

namespace pixfuse::cuda {

/// What the stage fixes.
struct ResampleTuning {
    /// `in_pairs` is for sizes at which a widening filter has at most two taps.
    ResampleTuning(const ir::Stage& stage, bool in_pairs);

    ir::ResampleForm form;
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
    /// For the frames and regions among the parameters.
    int frame_bytes = 0;
    int max_frames = 0;
    int max_regions = 0;

    [[nodiscard]] bool is_direct() const { return fixed_taps != 0; }
    [[nodiscard]] int table_bytes() const;
};

struct ResampleTiles {
    int column_bits = 0;
    int rows = 0;
    gpu::SharedLayout shared{};
    int shared_bytes = 0;
    bool is_extreme = false;
};

ResampleTiles choose_tiles(const ResampleTuning& tuning, const ir::Arguments& arguments,
                           const ir::ResampleBounds& bounds, int multiprocessors, int max_shared_bytes);

}  // namespace pixfuse::cuda
