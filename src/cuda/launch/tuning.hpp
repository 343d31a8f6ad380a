#pragma once

// The shape of a kernel, and the rules that all kinds of stage share for choosing it. Each kind's own constants are in
// its folder.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include "cuda/launch/cost.hpp"

namespace pixfuse::cuda {

using gpu::Mode;

/// A stage has up to three kernels, of which the pointers and sizes of each call pick one.
enum class Variant : std::uint8_t {
    aligned,       ///< Every group of pixels is aligned.
    shifted,       ///< Groups may start anywhere.
    narrow_image,  ///< For the column totals, the integral or a stencil of an image that is too narrow for groups.
    short_rows,    ///< For the totals of rows that each need less than a warp.
    unfused,       ///< For a resize that shrinks so much that no tile fits shared memory.
};

constexpr Mode mode_of(Variant variant) {
    return variant == Variant::aligned        ? Mode::aligned
           : variant == Variant::narrow_image ? Mode::samples
                                              : Mode::shifted;
}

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
    int tile_width = 0;
    int tile_height = 0;
    Mode mode = Mode::shifted;
    /// A row has a multiple of this many groups.
    int run_of_groups = 1;
    /// Whether each row's groups start where the first output is aligned.
    bool has_head = false;
    /// Whether a row's last group overlaps the one before it, so that both are whole.
    bool overlaps = false;
    /// Whether neighbouring threads take neighbouring rows, for transposed loads that have no tiles.
    bool column_major = false;
    /// Of a stencil: the rows whose loads are in flight, the lanes at either end of a warp that give no results, and
    /// which line buffers hold pairs.
    int rows_ahead = 1;
    int halo_lanes = 0;
    std::vector<bool> in_pairs{};
};

/// What a kernel's shape is worked out from.
struct Tuner {
    const ir::Stage& stage;
    std::span<const ir::Store> stores;
    Cost cost;
    Mode mode;
    /// Whether the kernel can send neighbouring threads down the rows, for transposed loads.
    bool may_be_column_major = false;

    /// Groups of 16 bytes, as far as registers and the time to compile allow. `least` pixels if they fit.
    [[nodiscard]] Tuning in_groups(int least = 1) const;

    /// Adds up to `most` groups in flight, and all that follows from the shape.
    [[nodiscard]] Tuning unrolled(Tuning tuning, int most, int bytes_in_flight = 128) const;

    /// Nothing if there are no transposed loads, or their tiles would be too small.
    [[nodiscard]] std::optional<Tuning> in_tiles(Tuning tuning) const;
};

/// Of unrolled code, to keep NVRTC quick.
inline constexpr int max_unrolled_cost = 1536;

/// For `Tuning::staged_bytes`: the widest store that gains by it, of those that a block has `room` for.
int bytes_to_stage(const ir::Stage& stage, std::span<const ir::Store> stores, const Tuning& tuning, int room);

/// The least power of two that is no less than `value`, up to 2^30.
inline int power_of_two_from(std::int64_t value) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min<std::int64_t>(value, 1 << 30))));
}

/// The largest power of two that is no more than `value`, after that has been clamped.
inline int power_of_two_within(std::int64_t value, int least, int most) {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp<std::int64_t>(value, least, most))));
}

/// The largest power of two from 1 to `most` that is no more than `budget / each`.
inline int fit(int budget, int each, int most) { return power_of_two_within(budget / std::max(each, 1), 1, most); }

}  // namespace pixfuse::cuda
