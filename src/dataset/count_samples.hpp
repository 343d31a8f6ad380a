#pragma once

#include "pixfuse/summary.hpp"

namespace pixfuse::dataset {

/// A histogram of the selected samples of each channel, over the whole batch, with at least its shift. `x` is evaluated
/// on `stream` a few rows at a time, and counted on the CPU, since the engine's histograms have only equal bins.
std::vector<SparseHistogram> count_samples(const Stream& stream, const Expr& x, const Expr& mask,
                                           const std::vector<int>& shifts);

}  // namespace pixfuse::dataset
