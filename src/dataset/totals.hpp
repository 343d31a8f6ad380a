#pragma once

#include "pixfuse/summary.hpp"

namespace pixfuse::dataset {

/// Keeps the sum of any two counts within s64, and the squares of 32-bit samples within 128 bits.
inline constexpr std::int64_t max_count = (std::int64_t{1} << 62) - 1;

/// Widens the extremes to hold `min` and `max`. The order of the calls has no effect, even with NaN or -0.0.
void extend(ChannelTotals& totals, double min, double max);

/// Adds the samples of `part`.
void accumulate(ChannelTotals& totals, const ChannelTotals& part);

/// `meaning`, less any field that the dtype and channel count of `totals` imply. Refuses a range of 0 or less.
SampleMeaning checked(SampleMeaning meaning, const Totals& totals);

/// The sums and extremes that a histogram of exact bins implies.
ChannelTotals totals_of_counts(SparseHistogram histogram);

}  // namespace pixfuse::dataset
