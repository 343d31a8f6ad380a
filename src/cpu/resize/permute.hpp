#pragma once

// A resize's pass across, along the row itself: each vector of outputs picks its taps out of a few source vectors.

#include <array>
#include <cstddef>

#include "ir/resize.hpp"

namespace pixfuse::cpu {

/// The taps of some outputs, in whole vectors.
struct PickTable {
    std::int64_t vectors = 0;
    /// The most that an output has.
    int taps = 0;
    /// For each vector: the first source sample that it loads.
    const int* starts = nullptr;
    /// For each vector, a vector of: the first taps, counted from its start; the numbers of taps; each tap's weights.
    const int* lanes = nullptr;
};

/// Writes whole vectors, and prefetches from `ahead` as much as it reads of `row`.
using PickLoop = void (*)(const PickTable& table, const std::byte* row, std::byte* out, const std::byte* ahead);

struct PickLoops {
    /// Of a vector. 0 if there are no loops.
    int lanes = 0;
    /// For taps that lie within 1, 2 and 4 source vectors.
    std::array<PickLoop, 3> within{};
};

/// As `resize_loops`, for the instruction set in use.
PickLoops pick_loops(ir::Arithmetic arithmetic, int size);

}  // namespace pixfuse::cpu
