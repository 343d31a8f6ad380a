#pragma once

// Rescaling by an image's own statistics: two passes, with no trip to the host. Each image of a batch is scaled on its
// own, and its channels together.

#include <optional>

#include "pixfuse/statistics.hpp"

namespace pixfuse {

struct NormalizeOptions {
    /// The statistics come from the selected pixels, and the rest become 0.
    Expr mask{};
    /// By default the float type that arithmetic on `x` gives.
    std::optional<DType> dtype{};
};

/// Scales `x` so that its norm is `to`. An image whose norm is 0 stays 0.
Expr normalize(const Expr& x, Norm kind, double to = 1, const NormalizeOptions& options = {});

/// Maps the smallest sample to exactly `range.low` and the largest to exactly `range.high`. A constant image gives
/// `range.low`. A reversed or non-finite range is refused.
Expr normalize(const Expr& x, Interval range, const NormalizeOptions& options = {});

}  // namespace pixfuse
