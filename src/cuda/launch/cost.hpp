#pragma once

// What a stage asks of each thread: the bytes that it moves, its arithmetic, and the size of its totals.

#include "cuda/device/parameters.hpp"
#include "ir/stage.hpp"

namespace pixfuse::cuda {

/// Of one pixel, roughly in additions.
int arithmetic_of(const ir::Program& program);

struct Cost {
    /// `has_tiles` tells whether transposed loads can pass through shared memory.
    Cost(const ir::Stage& stage, std::span<const ir::Store> stores, bool has_tiles);
    Cost(const ir::ReducingStage& stage, std::span<const ir::Store> stores, bool has_tiles);

    /// For a value that is counted into a histogram, or summed into an integral.
    void add_gathered(DType dtype) { add_accumulator(ir::AccumulatorKind::first_min, dtype, 1); }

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
    /// Of one pixel, roughly in additions.
    int arithmetic = 0;
    int accumulators = 0;
    /// At least the size of all their partial totals.
    int total_bytes = 0;
    /// Of the narrowest value that one takes.
    int narrowest_bytes = 8;
    /// Whether a thread's own totals take few registers, however large they are once merged.
    bool narrow_totals = true;
    /// Whether one holds more than a running value, such as a place or a pivot.
    bool holds_more = false;

private:
    void add_access(const ir::Access& access, bool is_load, bool has_tiles);
    void add_accumulator(ir::AccumulatorKind kind, DType dtype, int values);
};

inline int total_bytes(const ir::ReducingStage& stage) { return Cost(stage, {}, false).total_bytes; }

/// At least the shared memory of a stage's tables, of 256 entries each.
inline int table_bytes(const ir::Stage& stage) { return 256 * 8 * static_cast<int>(stage.tables.size()); }

inline gpu::GroupLayout group_layout(const ir::Access& access, int pixels) {
    return {size_of(access.dtype), access.channels, access.step, access.channel_step, pixels};
}

}  // namespace pixfuse::cuda
