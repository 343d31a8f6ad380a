#pragma once

// How a stage is shaped into a kernel: the constants that measurements chose, apart from the kernels themselves.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "cuda/demands.hpp"

namespace pixfuse::cuda {

/// A stage has up to three kernels, of which the pointers and sizes of each call pick one.
enum class Variant : std::uint8_t {
    aligned,  ///< Every group of pixels is aligned.
    shifted,  ///< Groups may start anywhere.
    narrow,   ///< Projections and integrals of short rows.
};

struct Tuning {
    /// The neighbouring pixels that a thread takes together.
    int group = 1;
    /// The groups whose loads a thread has in flight.
    int unroll = 1;
    /// The most in a block.
    int threads = 256;
    /// The shared memory of each thread, for the stores that pass through it.
    int staged_bytes = 0;
    /// A tile of transposed loads, in squares of this side; 0 if there are none.
    int square = 1;
    int tile_across = 0;
    int tile_down = 0;
    /// The name of the `Mode` in kernels/load.cuh by which groups move.
    std::string_view mode;
    /// A row has a multiple of this many groups.
    int run_of_groups = 1;
    /// Whether each row's groups start where the first output is aligned.
    bool has_head = false;
    /// Whether a row's last group moves back to end with it.
    bool overlaps = false;
    /// Whether neighbouring threads take neighbouring rows, for transposed loads that have no tiles.
    bool downwards = false;
};

Tuning tune(const ir::Stage& stage, Variant variant);

/// For `Tuning::staged_bytes`: the widest window that gains by it, of those that a block has `room` for.
int bytes_to_stage(const ir::Stage& stage, const Tuning& tuning, int room);

/// The least power of two that is no less than `value`, up to 2^30.
inline int power_of_two_from(std::int64_t value) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min<std::int64_t>(value, 1 << 30))));
}

/// The largest power of two that is no more than `value`, after that has been clamped.
inline int power_of_two_within(std::int64_t value, int least, int most) {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp<std::int64_t>(value, least, most))));
}

}  // namespace pixfuse::cuda
