#pragma once

// A summary's bins depend on the dtype alone, never on the data, so that histograms merge by adding. Saved summaries
// hold bin numbers, so these rules are part of the file format.

#include "pixfuse/summary.hpp"

namespace pixfuse::dataset {

/// Keeps the sum of any two counts within s64, and the squares of 32-bit samples within 128 bits.
inline constexpr std::int64_t max_count = (std::int64_t{1} << 62) - 1;

constexpr int bin_count(DType dtype) { return size_of(dtype) == 1 ? 256 : 65536; }

/// The bin of each sample.
Expr bin_of(const Expr& x);

/// The sums and extremes that exact bins imply.
ChannelTotals totals_of_counts(DType dtype, std::vector<std::int64_t> counts);

}  // namespace pixfuse::dataset
