// Adding totals, and the figures that follow from them.

#include "totals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bins.hpp"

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

struct Estimate {
    double value;
    double error = 0;
};

/// The sample that would be at `rank` if they were sorted.
Estimate sample_at(const Totals& totals, const ChannelTotals& channel, const SparseHistogram::Bins& occupied,
                   std::int64_t rank) {
    if (rank == 0 || rank >= totals.pixels - 1 || !(channel.min < channel.max)) {
        return {rank == 0 ? channel.min : channel.max};
    }
    std::size_t index = 0;
    for (std::int64_t seen = occupied.bins.at(0).count; seen <= rank;) {
        seen += occupied.bins.at(++index).count;
    }
    const Interval bin = dataset::values_in_bin(totals.dtype, occupied.bins[index].key, occupied.shift);
    const double low = std::clamp(bin.low, channel.min, channel.max);
    const double high = std::clamp(bin.high, channel.min, channel.max);
    const double rounding = channel.has_rounded_samples ? version_1_rounding * std::abs(low) : 0;
    return low == high ? Estimate{low, rounding} : Estimate{std::midpoint(low, high), (high - low) / 2 + rounding};
}

std::vector<double> estimate_percentile(const Totals& totals, double percent, double Estimate::* part) {
    if (!(percent >= 0 && percent <= 100)) {
        throw InvalidArgument(fmt::format("[percentile] percent is {}; it must be from 0 to 100", percent));
    }
    const double place = percent / 100 * static_cast<double>(totals.pixels - 1);
    const auto rank = static_cast<std::int64_t>(place);
    const double beyond = place - static_cast<double>(rank);
    return by_channel(totals, [&](const ChannelTotals& channel) {
        const SparseHistogram::Bins occupied = channel.histogram.occupied();
        const double below = sample_at(totals, channel, occupied, rank).*part;
        const double above = beyond == 0 ? below : sample_at(totals, channel, occupied, rank + 1).*part;
        return std::isinf(below) || std::isinf(above) ? below + above : std::lerp(below, above, beyond);
    });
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
    totals.histogram += part.histogram;
    totals.has_rounded_samples = totals.has_rounded_samples || part.has_rounded_samples;
}

SampleMeaning dataset::checked(SampleMeaning meaning, const Totals& totals) {
    static_cast<void>(full_scale(totals.dtype, meaning.data_range));
    return {meaning.data_range == full_scale(totals.dtype) ? std::nullopt : meaning.data_range,
            meaning.bands && (totals.channels.size() == 2 || totals.channels.size() == 4)};
}

ChannelTotals dataset::totals_of_counts(SparseHistogram histogram) {
    ChannelTotals totals;
    Int128 sum = 0;
    Int128 squares = 0;
    for (const auto [value, count] : histogram.occupied().bins) {
        sum += Int128{count} * value;
        squares += Int128{count} * (value * value);
        totals.max = static_cast<double>(value);
        totals.min = std::min(totals.min, totals.max);
    }
    totals.sum = ExactSum::of_integer(sum);
    totals.sqr_sum = ExactSum::of_integer(squares);
    totals.histogram = std::move(histogram);
    return totals;
}

std::vector<double> Totals::mean() const {
    return by_channel(*this, [&](const ChannelTotals& c) { return c.sum.value() / static_cast<double>(pixels); });
}

std::vector<double> Totals::std() const {
    return by_channel(*this, [&](const ChannelTotals& c) {
        ExactSum variation = c.sqr_sum * ExactSum::of_integer(pixels);
        variation += c.sum * c.sum * ExactSum(-1);
        return std::sqrt(std::max(variation.value(), 0.0)) / static_cast<double>(pixels);
    });
}

std::vector<double> Totals::min() const { return by_channel(*this, &ChannelTotals::min); }

std::vector<double> Totals::max() const { return by_channel(*this, &ChannelTotals::max); }

std::vector<double> Totals::percentile(double percent) const {
    return estimate_percentile(*this, percent, &Estimate::value);
}

std::vector<double> Totals::percentile_error(double percent) const {
    return estimate_percentile(*this, percent, &Estimate::error);
}

ChannelHistograms Totals::histograms() const {
    int shift = 0;
    for (const ChannelTotals& channel : channels) {
        shift = std::max(shift, channel.histogram.occupied().shift);
    }
    std::vector<SparseHistogram::Bins> each;
    std::vector<std::int64_t> keys;
    for (const ChannelTotals& channel : channels) {
        const std::ptrdiff_t earlier = std::ssize(keys);
        for (const SparseHistogram::Bin& bin : each.emplace_back(channel.histogram.occupied(shift)).bins) {
            keys.push_back(bin.key);
        }
        std::ranges::inplace_merge(keys, keys.begin() + earlier);
        keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    }
    ChannelHistograms result;
    for (const std::int64_t key : keys) {
        result.bins.push_back(dataset::values_in_bin(dtype, key, shift));
    }
    for (const SparseHistogram::Bins& occupied : each) {
        std::vector<std::int64_t>& counts = result.counts.emplace_back(keys.size());
        auto place = keys.begin();
        for (const auto [key, count] : occupied.bins) {
            place = std::find(place, keys.end(), key);
            counts[place - keys.begin()] = count;
        }
    }
    return result;
}

double Totals::full_scale(std::optional<double> data_range) const {
    const double of_dtype = pixfuse::full_scale(dtype, data_range);
    return data_range && dtype != DType::u8 ? of_dtype : meaning.data_range.value_or(of_dtype);
}

}  // namespace pixfuse
