#pragma once

// An image's mean, deviation and extremes, channel by channel, as `compare` reports them.

#include <string>
#include <tuple>

#include "common/inputs.hpp"
#include "pixfuse/statistics.hpp"

namespace pixfuse::cli {

template <class T>
using ChannelStatistics = std::tuple<MeanStd<T>, MinMax<T>>;

ChannelStatistics<StatExpr> channel_statistics(const Expr& pixels, const Expr& mask);

/// The picture's path, size and dtype, and `mean`, `std`, `min` and `max` as lists by channel.
Json channel_json(const Picture& picture, const ChannelStatistics<Statistic>& statistics);

/// The same as text: a heading, and a row for each channel.
std::string channel_table(const Picture& picture, const ChannelStatistics<Statistic>& statistics);

}  // namespace pixfuse::cli
