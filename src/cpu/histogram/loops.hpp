#pragma once

// The loops whose results are not one for each sample that they read, for the instruction set in use.

#include <array>
#include <cstddef>
#include <cstdint>

namespace pixfuse::cpu {

/// Copies those of `count` samples of 1 or 2 bytes that the mask selects. `out` must have room for all of them.
void compress_samples(const std::byte* samples, int size, const std::uint8_t* mask, std::size_t count, std::byte* out);

/// The first `done` of some samples, which have no more than two values.
struct TwoValues {
    std::size_t done = 0;
    std::array<std::uint16_t, 2> values{};
    /// How many have the first value.
    std::size_t firsts = 0;
};

/// Counts whole vectors of samples of 1 or 2 bytes, up to the one that has a third value.
TwoValues count_two_values(const std::byte* samples, int size, std::size_t count);

}  // namespace pixfuse::cpu
