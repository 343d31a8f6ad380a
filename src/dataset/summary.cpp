// Merging summaries, and pooling their groups.

#include "pixfuse/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>
#include <tuple>

#include "file_log.hpp"
#include "totals.hpp"

namespace pixfuse {
namespace {

/// The sort key of a group. Groups that can be combined are adjacent in this order.
auto kind_of(const Totals& totals) {
    return std::tuple{totals.dtype, totals.meaning.data_range, !totals.is_picture(), totals.channels.size()};
}

bool have_one_channel_count(std::span<const Totals> groups) {
    return std::ranges::all_of(
        groups, [&](const Totals& group) { return group.channels.size() == groups.front().channels.size(); });
}

/// How many channels the groups have together.
std::size_t pooled_channels(std::span<const Totals> groups) {
    const auto widest = std::ranges::max_element(groups, {}, [](const Totals& group) { return group.channels.size(); });
    const std::size_t most = widest->channels.size();
    return have_one_channel_count(groups) ? most : (most < 3 ? 1 : 3);
}

/// The channel of `group` that is added to channel `index` of a combined group of `count` channels.
std::size_t source_channel(const Totals& group, std::size_t index, std::size_t count) {
    return group.channels.size() < count ? 0 : index;
}

void add_group(Totals& sum, const Totals& group) {
    sum.images += group.images;
    sum.pixels += group.pixels;
    for (std::size_t c = 0; c < sum.channels.size(); ++c) {
        dataset::accumulate(sum.channels[c], group.channels[source_channel(group, c, sum.channels.size())]);
    }
}

Totals pool(std::span<const Totals> groups) {
    Totals pooled{groups.front().dtype, 0, 0, std::vector<ChannelTotals>(pooled_channels(groups)),
                  groups.back().meaning};
    std::ranges::for_each(groups, [&](const Totals& group) { add_group(pooled, group); });
    return pooled;
}

std::int64_t sum_of(const std::vector<Totals>& groups, std::int64_t Totals::* count) {
    return std::transform_reduce(groups.begin(), groups.end(), std::int64_t{0}, std::plus(), std::mem_fn(count));
}

std::string list_kinds(std::span<const Totals> groups) {
    std::string list;
    for (const Totals& group : groups) {
        list += fmt::format("{}{} x {}", list.empty() ? "" : ", ", name_of(group.dtype), group.channels.size());
        list += group.meaning.bands ? " bands" : "";
        list += group.meaning.data_range ? fmt::format(" up to {}", *group.meaning.data_range) : "";
    }
    return list;
}

}  // namespace

double full_scale(DType dtype, std::optional<double> data_range) {
    if (data_range && !(*data_range > 0 && std::isfinite(*data_range))) {
        throw InvalidArgument(fmt::format("[Summary] data_range is {}; it must be finite and above 0", *data_range));
    }
    if (data_range && dtype != DType::u8 && dtype != DType::boolean) {
        return *data_range;
    }
    if (is_float(dtype) || dtype == DType::boolean) {
        return 1;
    }
    return std::exp2(8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0)) - 1;
}

void Summary::absorb(Totals totals) {
    const auto group = std::ranges::lower_bound(groups_, kind_of(totals), {}, kind_of);
    if (group == groups_.end() || kind_of(*group) != kind_of(totals)) {
        groups_.insert(group, std::move(totals));
    } else {
        add_group(*group, totals);
    }
}

void Summary::merge(const Summary& other) {
    if (&other == this) {
        throw InvalidArgument("[Summary.merge] the summaries overlap: they are one and the same");
    }
    dataset::check_mergeable(files, other.files);
    if (std::max({pixels() + other.pixels(), images() + other.images(), files.pending + other.files.pending}) >
        dataset::max_count) {
        throw InvalidArgument("[Summary.merge] a summary holds fewer than 2^62 pixels");
    }
    for (const Totals& group : other.groups_) {
        absorb(group);
    }
    dataset::merge_logs(files, other.files);
}

Summary Summary::new_part() const {
    Summary part;
    for (const Totals& group : groups_) {
        if (!has_exact_bins(group.dtype)) {
            Shifts& shifts = part.inherited_.emplace_back(Shifts{group.dtype, group.meaning, {}});
            for (const ChannelTotals& channel : group.channels) {
                shifts.by_channel.push_back(channel.histogram.least_shift());
            }
        }
    }
    part.inherited_.insert(part.inherited_.end(), inherited_.begin(), inherited_.end());
    return part;
}

std::vector<Totals> Summary::depths() const {
    std::vector<Totals> depths;
    for (auto first = groups_.begin(); first != groups_.end();) {
        auto end = std::find_if(first + 1, groups_.end(), [&](const Totals& group) {
            return group.dtype != first->dtype || group.meaning.data_range != first->meaning.data_range;
        });
        if (!have_one_channel_count({first, end})) {
            end = std::find_if_not(first + 1, end, std::mem_fn(&Totals::is_picture));
        }
        depths.push_back(pool({first, end}));
        first = end;
    }
    return depths;
}

Totals Summary::pooled() const {
    std::vector<Totals> all = depths();
    if (all.size() > 1) {
        throw InvalidArgument(
            fmt::format("[Summary] the images ({}) have no sample units in common: `depths` has the figures of each{}",
                        list_kinds(groups_), channels_pool() ? ", and `unit` pools them on the 0..1 scale" : ""));
    }
    return all.empty() ? Totals{} : std::move(all.front());
}

std::int64_t Summary::images() const { return sum_of(groups_, &Totals::images); }

std::int64_t Summary::pixels() const { return sum_of(groups_, &Totals::pixels); }

bool Summary::channels_pool() const {
    return have_one_channel_count(groups_) || std::ranges::all_of(groups_, &Totals::is_picture);
}

MeanStd<std::vector<double>> Summary::unit(std::optional<double> data_range) const {
    if (!channels_pool()) {
        throw InvalidArgument(
            fmt::format("[Summary.unit] the images ({}) have no channels in common: `depths` has the figures of each",
                        list_kinds(groups_)));
    }
    const std::size_t count = groups_.empty() ? 0 : pooled_channels(groups_);
    std::vector<double> mean(count), variation(count);
    double seen = 0;
    for (const Totals& group : groups_) {
        const double scale = group.full_scale(data_range);
        const auto added = static_cast<double>(group.pixels);
        const std::vector<double> means = group.mean(), deviations = group.std();
        for (std::size_t c = 0; c < count && added > 0; ++c) {
            const std::size_t source = source_channel(group, c, count);
            const double shift = means[source] / scale - mean[c], share = added / (seen + added);
            mean[c] += shift * share;
            variation[c] += added * std::pow(deviations[source] / scale, 2) + shift * shift * seen * share;
        }
        seen += added;
    }
    for (std::size_t c = 0; c < count; ++c) {
        mean[c] = seen > 0 ? mean[c] : std::numeric_limits<double>::quiet_NaN();
        variation[c] = std::sqrt(variation[c] / seen);
    }
    return {mean, variation};
}

}  // namespace pixfuse
