#pragma once

// One random case of the sweep: an operation, and the size, dtype, layout and mask of its images.

#include <memory>
#include <optional>
#include <string>

#include "timing/workload.hpp"

namespace bench {

struct DrawLimits {
    /// Of a whole batch.
    double fewest_pixels = 32 * 32;
    double most_pixels = 16384.0 * 16384;
    /// Of the inputs and outputs together.
    std::int64_t most_bytes = 0;
};

struct Draw {
    std::shared_ptr<const Case> test;
    Workload workload;
    std::string title;
    /// The members of a JSON object, from which bench/harness/sweep.py reports the case and makes it again.
    std::string description;
};

/// The same case for the same seed, index and limits. Nothing if its operation refuses it, or it is past the limits.
std::optional<Draw> draw(const px::Stream& stream, std::uint32_t seed, std::uint32_t index, const DrawLimits& limits);

}  // namespace bench
