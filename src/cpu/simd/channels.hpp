#pragma once

// Summaries of all the channels of interleaved pixels, which are split only in the processor's registers.

#include "cpu/simd/loops.hpp"

namespace pixfuse::cpu {

/// How far apart the channels' totals are in the result.
inline constexpr int channel_summary_bytes = 32;

/// As `summary_loop`, but a sample of its first operand is a whole pixel. Null unless the case is common: sums and
/// extremes of 3 or 4 channels of u8 or u16. Of `min` and `max`, it always gives both.
Loop channels_loop(Fold fold, bool pair, Summarized samples, int channels);

}  // namespace pixfuse::cpu
