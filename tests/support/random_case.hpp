#pragma once

// Random expressions, with what they must give.

#include "support/term.hpp"

namespace pixfuse::test {

enum class Family : std::uint8_t {
    pointwise,
    layout,      ///< Pointwise, with crops, flips, transposes and moves of channels.
    statistics,  ///< Several together, at times with a store.
    feedback,    ///< Statistics that feed pixels and other statistics.
    sweeps,      ///< Rows, columns, histograms and integrals.
};

inline constexpr std::array all_families{Family::pointwise, Family::layout, Family::statistics, Family::feedback,
                                         Family::sweeps};

enum class Size : std::uint8_t {
    small,   ///< Sides from 2 to around a few vectors.
    narrow,  ///< A side of 1 or 2.
    wide,    ///< A few rows, around the width of a tile or a block.
    empty,
    large,  ///< Enough for many tiles, threads and blocks.
};

struct RandomCase {
    std::vector<Term> terms;
    std::vector<Destination> destinations;  ///< One for each term, or none to evaluate into new images.
};

/// The family and the seed fix the operations, dtypes, channels and layouts. `size` and `variant` change only what a
/// kernel takes as arguments: sizes, offsets and values.
RandomCase random_case(const Stream& stream, Family family, std::uint64_t seed, Size size = Size::small,
                       int variant = 0);

}  // namespace pixfuse::test
