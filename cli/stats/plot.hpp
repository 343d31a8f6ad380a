#pragma once

#include <span>

#include "pixfuse/summary.hpp"

namespace pixfuse::cli {

/// An RGB picture with a panel for each depth, in which each channel's histogram is a line.
Image plot_histograms(std::span<const Totals> depths);

}  // namespace pixfuse::cli
