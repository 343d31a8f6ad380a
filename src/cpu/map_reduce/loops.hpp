#pragma once

// Copies of packed pixels whose channels change places.

#include "cpu/simd/loops.hpp"

namespace pixfuse::cpu {

/// For each of 16 bytes of pixels, the byte that it comes from, which is in the same pixel.
using ByteOrder = std::array<std::uint8_t, 16>;

/// Both have rows of `bytes` contiguous bytes, and they do not overlap.
using ReorderLoop = void (*)(Grid to, Grid from, std::int64_t rows, std::int64_t bytes, const ByteOrder& order);

/// For pixels of `size` bytes. Null unless the instruction set in use has one.
ReorderLoop reorder_loop(int size);

/// The index of the first selected sample that is equal to `*wanted` or is NaN, or else `count`. The mask may be null.
using FindLoop = std::size_t (*)(const void* samples, const std::uint8_t* mask, std::size_t count, const void* wanted);
FindLoop find_loop(DType dtype);

}  // namespace pixfuse::cpu
