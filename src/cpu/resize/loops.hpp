#pragma once

// The loops of the resize stage, for the instruction set in use. Both passes blend whole lines: rows for the vertical
// pass, and transposed columns for the horizontal pass. OpenCV's pairs of bytes, and permute.cpp, work along the row.

#include <array>
#include <span>

#include "ir/resize.hpp"

namespace pixfuse::cpu {

/// Lines are blended in blocks of this many samples, of which the last overlaps the one before. Each must have room
/// for one.
inline constexpr int blend_lanes = 64;

/// The neighbouring lines that make one output line, and where their weights start.
struct Run {
    std::int64_t first = 0;
    std::int64_t weights = 0;
    int count = 0;
};

/// Rows to prefetch while a loop computes. Their addresses need not be valid.
struct Upcoming {
    std::uintptr_t first = 0;
    std::int64_t pitch = 0;
    std::int64_t rows = 0;
    std::int64_t bytes = 0;
};

struct Blend {
    std::span<const Run> runs;
    const std::byte* weights = nullptr;
    const std::byte* lines = nullptr;
    std::int64_t line_pitch = 0;
    std::byte* out = nullptr;
    std::int64_t out_pitch = 0;
    std::int64_t length = 0;
    ir::AreaRounding rounding;
    Upcoming upcoming{};
};

/// The horizontal pass on one row of pixels of up to 4 bytes, so that a word holds both taps of every channel.
struct PairBlend {
    /// Where each output's word starts in `row`, in order.
    std::span<const int> offsets;
    /// Two for each output, in whole blocks.
    const std::int16_t* weights = nullptr;
    int pixel_bytes = 0;
    /// Of each plane, of which there are up to 4.
    std::span<const int> channels;
    /// How much of `row` may be read: at least a word.
    std::int64_t bytes = 0;
    /// Room for a word for each output, in whole blocks.
    std::uint64_t* words = nullptr;
    std::int64_t plane_pitch = 0;
    const std::byte* row = nullptr;
    /// From `row` to the row to prefetch.
    std::int64_t ahead = 0;
    std::byte* out = nullptr;
};

struct PassLoops {
    /// To the pass's own type, of at most 8 bytes.
    void (*weigh)(std::span<const double> exact, const ir::AreaRounding& rounding, std::byte* weights) = nullptr;
    void (*blend)(const Blend& blend) = nullptr;
    int in_size = 0;
    int out_size = 0;
};

struct ResizeLoops {
    PassLoops horizontal;
    PassLoops vertical;
    /// Null unless the arithmetic and the instruction set have it.
    void (*blend_pairs)(const PairBlend& blend) = nullptr;
};

/// `size` is that of a sample of the stage's planes.
ResizeLoops resize_loops(ir::Arithmetic arithmetic, int size);

/// The taps of some outputs, in whole vectors.
struct PermuteTable {
    std::int64_t vectors = 0;
    /// The most that an output has.
    int taps = 0;
    /// For each vector: the first source sample that it loads.
    const int* starts = nullptr;
    /// For each vector, a vector of: the first taps, counted from its start; the numbers of taps; each tap's weights.
    const int* lanes = nullptr;
};

/// Writes whole vectors, and prefetches from `ahead` as much as it reads of `row`.
using PermuteLoop = void (*)(const PermuteTable& table, const std::byte* row, std::byte* out, const std::byte* ahead);

struct PermuteLoops {
    /// Of a vector. 0 if there are no loops.
    int lanes = 0;
    /// For taps that lie within 1, 2 and 4 source vectors.
    std::array<PermuteLoop, 3> within{};
};

/// As `resize_loops`, for the instruction set in use.
PermuteLoops permute_loops(ir::Arithmetic arithmetic, int size);

/// Takes two samples of `row` for each of `count` outputs, at least `vector_bytes` of them, and prefetches as much from
/// `ahead`. The loop of the upper row writes `sums`, of up to 4 bytes each, and that of the lower row writes `out`.
using HalveLoop = void (*)(const std::byte* row, std::int64_t count, std::byte* sums, std::byte* out,
                           const std::byte* ahead);

struct HalveLoops {
    HalveLoop upper = nullptr;
    HalveLoop lower = nullptr;
};

/// Of outputs of `size` bytes, and of rows of the same type. Null unless the instruction set in use has them.
/// OpenCV's area rounds ties up.
HalveLoops halve_loops(ir::Arithmetic arithmetic, int size);

}  // namespace pixfuse::cpu
