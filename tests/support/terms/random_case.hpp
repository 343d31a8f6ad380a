#pragma once

// Random expressions, with what they must give.

#include "support/terms/term.hpp"

namespace pixfuse::test {

enum class Family : std::uint8_t {
    pointwise,
    layout,      ///< Pointwise, with crops, flips, transposes and moves of channels.
    statistics,  ///< Several together, at times with a store.
    feedback,    ///< Statistics that feed pixels and other statistics.
    sweeps,      ///< Rows, columns, histograms and integrals.
    windows,     ///< Blurs, local deviations and SSIM, under any of the above.
    filters,     ///< Chains of filters with every border, likewise.
    resamples,   ///< Resizes and tensors, likewise. It has no empty size.
    cameras,     ///< Camera frames, likewise. It has no empty size.
    regions,     ///< Statistics and histograms of boxes.
};

inline constexpr std::array all_families{Family::pointwise, Family::layout,  Family::statistics, Family::feedback,
                                         Family::sweeps,    Family::windows, Family::filters,    Family::resamples,
                                         Family::cameras,   Family::regions};

enum class CaseSize : std::uint8_t {
    small,   ///< Sides from 2 to around a few vectors.
    narrow,  ///< A side of 1 or 2.
    wide,    ///< A few rows, around the width of a tile or a block.
    empty,
    large,  ///< Enough for many tiles, threads and blocks.
};

struct RandomCase {
    std::vector<Term> terms;
    std::vector<Destination> destinations;  ///< One for each term, or none to evaluate into new images.
    std::vector<Memory> inputs;
};

/// The family and the seed fix the operations, dtypes, channels and layouts. `size` and `variant` change only what a
/// kernel takes as arguments: sizes, offsets and values.
RandomCase random_case(const Stream& stream, Family family, std::uint64_t seed, CaseSize size = CaseSize::small,
                       int variant = 0);

}  // namespace pixfuse::test
