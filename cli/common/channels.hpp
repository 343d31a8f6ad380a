#pragma once

#include <cstdint>

namespace pixfuse::cli {

/// Whether the last of this many channels is usually alpha. Up to 4 are grey or RGB and then alpha; more are only
/// bands.
constexpr bool has_alpha(std::int64_t channels) { return channels == 2 || channels == 4; }

}  // namespace pixfuse::cli
