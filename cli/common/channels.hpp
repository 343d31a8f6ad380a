#pragma once

#include <cstdint>

namespace pixfuse::cli {

/// Whether the last of this many channels is usually alpha. Up to 4 channels are grey or RGB, followed by any alpha.
/// More than 4 are spectral bands.
constexpr bool has_alpha(std::int64_t channels) { return channels == 2 || channels == 4; }

}  // namespace pixfuse::cli
