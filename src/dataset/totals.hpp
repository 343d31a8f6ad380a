#pragma once

#include "pixfuse/summary.hpp"

namespace pixfuse::dataset {

/// Widens the extremes to hold `min` and `max`. The order of the calls has no effect, even with NaN or -0.0.
void extend(ChannelTotals& totals, double min, double max);

/// Adds the samples of `part`.
void accumulate(ChannelTotals& totals, const ChannelTotals& part);

}  // namespace pixfuse::dataset
