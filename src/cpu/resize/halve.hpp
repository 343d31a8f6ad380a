#pragma once

// Both passes of a resize whose outputs are each the mean of 2 x 2 samples.

#include <cstddef>
#include <cstdint>

#include "ir/resize.hpp"

namespace pixfuse::cpu {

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
