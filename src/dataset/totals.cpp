// Adding totals, and the figures that follow from them.

#include "totals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pixfuse {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class Figure>
std::vector<double> by_channel(const Totals& totals, const Figure& figure) {
    std::vector<double> values(totals.channels.size(), not_a_number);
    if (totals.pixels > 0) {
        std::ranges::transform(totals.channels, values.begin(), figure);
    }
    return values;
}

/// The sample that would be at `rank` if they were sorted.
double sample_at(const Totals& totals, const ChannelTotals& channel, std::int64_t rank) {
    if (rank == 0 || rank >= totals.pixels - 1 || std::isnan(channel.min)) {
        return rank == 0 ? channel.min : channel.max;
    }
    int bin = 0;
    for (std::int64_t seen = channel.counts.at(0); seen <= rank;) {
        seen += channel.counts.at(++bin);
    }
    return std::clamp(bin_value(totals.dtype, bin), channel.min, channel.max);
}

}  // namespace

void dataset::extend(ChannelTotals& totals, double min, double max) {
    const bool is_nan = std::isnan(min) || std::isnan(totals.min);
    totals.min = is_nan ? not_a_number : std::min(totals.min, min) + 0.0;
    totals.max = is_nan ? not_a_number : std::max(totals.max, max) + 0.0;
}

void dataset::accumulate(ChannelTotals& totals, const ChannelTotals& part) {
    totals.sum += part.sum;
    totals.sqr_sum += part.sqr_sum;
    extend(totals, part.min, part.max);
    totals.counts.resize(part.counts.size());
    std::ranges::transform(totals.counts, part.counts, totals.counts.begin(), std::plus{});
}

std::vector<double> Totals::mean() const {
    return by_channel(*this, [&](const ChannelTotals& c) { return c.sum.value() / static_cast<double>(pixels); });
}

std::vector<double> Totals::std() const {
    return by_channel(*this, [&](const ChannelTotals& c) {
        ExactSum spread = c.sqr_sum * ExactSum::of_integer(pixels);
        spread += c.sum * c.sum * ExactSum(-1);
        return std::sqrt(std::max(spread.value(), 0.0)) / static_cast<double>(pixels);
    });
}

std::vector<double> Totals::min() const { return by_channel(*this, &ChannelTotals::min); }

std::vector<double> Totals::max() const { return by_channel(*this, &ChannelTotals::max); }

std::vector<double> Totals::percentile(double percent) const {
    if (!(percent >= 0 && percent <= 100)) {
        throw InvalidArgument(fmt::format("[percentile] percent is {}; it must be from 0 to 100", percent));
    }
    const double place = percent / 100 * static_cast<double>(pixels - 1);
    const auto rank = static_cast<std::int64_t>(place);
    const double beyond = place - static_cast<double>(rank);
    return by_channel(*this, [&](const ChannelTotals& c) {
        const double below = sample_at(*this, c, rank);
        return beyond == 0 ? below : std::lerp(below, sample_at(*this, c, rank + 1), beyond);
    });
}

}  // namespace pixfuse
