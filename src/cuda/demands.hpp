#pragma once

// What a stage asks of a GPU's thread: the bytes that it moves, its arithmetic, and the size of its totals.

#include "cuda/kernels/parameters.hpp"
#include "ir/stage.hpp"

namespace pixfuse::cuda {

struct Traffic {
    /// For each pixel.
    int loaded_bytes = 0;
    int held_bytes = 0;
    int transposed_bytes = 0;
    /// The pixels that make 16-byte accesses of the operand that needs fewest, and words of all transposed ones.
    int vector_pixels = 16;
    int square_pixels = 1;
    /// The pixels that make whole words of every interleaved operand.
    int word_pixels = 1;
    bool has_groups = false;
    /// Whether the samples of neighbouring lanes would fill whole words and follow each other.
    bool all_planes_of_words = true;
};

Traffic traffic_of(const ir::Stage& stage);

/// Of one pixel, roughly in additions.
int cost_of(const ir::Stage& stage);

/// The bytes of the narrowest value that a sink takes; 8 if there is none.
int narrowest_sink_bytes(const ir::Stage& stage);

/// Whether a thread's totals take few registers, however large they are once merged.
bool has_narrow_sinks(const ir::Stage& stage);

/// At least the size of the partial totals of all the stage's sinks.
int total_bytes(const ir::Stage& stage);

/// The size of the sums that an integral of this dtype is built from.
constexpr int sum_bytes(DType table) { return is_float(table) ? 8 : size_of(table); }

inline gpu::Window window_of(const ir::Access& access, int pixels) {
    return {size_of(access.dtype), access.channels, access.step, access.channel_step, pixels};
}

}  // namespace pixfuse::cuda
