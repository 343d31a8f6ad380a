#pragma once

// An image's mean, deviation and extremes, channel by channel, as `compare` reports them.

#include <string>
#include <tuple>

#include "inputs.hpp"
#include "pixfuse/statistics.hpp"

namespace pixfuse::cli {

template <class T>
using ChannelStatistics = std::tuple<MeanStd<T>, MinMax<T>>;

ChannelStatistics<StatExpr> channel_statistics(const Expr& pixels, const Expr& mask);

/// The picture's path, size and dtype, and `mean`, `std`, `min` and `max` as lists by channel.
Json channel_json(const Picture& picture, const ChannelStatistics<Statistic>& statistics);

/// The same for reading: a heading, and a row for each channel.
std::string channel_table(const Picture& picture, const ChannelStatistics<Statistic>& statistics);

/// Such as "red" or "alpha"; past 4 channels, the index.
std::string channel_name(int index, int count);

/// A whole number in full, and any other to seven digits.
std::string readable(double value);

}  // namespace pixfuse::cli
