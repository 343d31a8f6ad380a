#pragma once

#include <functional>

#include "options.hpp"
#include "sweep/draw.hpp"

namespace bench {

struct SweepOptions {
    std::uint32_t seed = 1;
    int draws = 0;
    DrawLimits limits;
    /// Filters the draws by their titles.
    std::function<bool(const std::string&)> wanted;
};

/// Times random cases beside their floors, and prints a line of JSON for each. On a GPU it checks the smaller ones
/// against the CPU. Returns how many failed.
int print_sweep(const Options& options, const SweepOptions& sweep);

}  // namespace bench
