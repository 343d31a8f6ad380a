#pragma once

// The loops of the resample core, for the instruction set in use. Both passes blend whole lines: rows for the pass
// down, and transposed columns for the pass across.

#include <span>

#include "ir/resample.hpp"

namespace pixfuse::cpu {

/// Lines are read and written in blocks of this many samples, and must have room for whole ones.
inline constexpr int blend_lanes = 64;

/// The neighbouring lines that make one output line, and where their weights start.
struct Run {
    std::int64_t first = 0;
    std::int64_t weights = 0;
    int count = 0;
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
};

struct PassLoops {
    /// To the pass's own type, of at most 8 bytes.
    void (*weigh)(std::span<const double> exact, const ir::AreaRounding& rounding, std::byte* weights) = nullptr;
    void (*blend)(const Blend& blend) = nullptr;
    int in_size = 0;
    int out_size = 0;
};

struct ResampleLoops {
    PassLoops across;
    PassLoops down;
};

/// `size` is that of a sample of the core's planes.
ResampleLoops resample_loops(ir::Arithmetic arithmetic, int size);

}  // namespace pixfuse::cpu
