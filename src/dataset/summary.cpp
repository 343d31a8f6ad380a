// Merging summaries, and pooling their groups.

#include "pixfuse/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "bins.hpp"
#include "totals.hpp"

namespace pixfuse {
namespace {

/// Up to this many, channels are grey or RGB and then alpha.
constexpr std::size_t picture_channels = 4;

std::pair<DType, std::size_t> kind_of(const Totals& totals) { return {totals.dtype, totals.channels.size()}; }

/// How many channels the groups have together.
std::size_t pooled_channels(std::span<const Totals> groups) {
    const auto [fewest, most] =
        std::ranges::minmax_element(groups, {}, [](const Totals& group) { return group.channels.size(); });
    if (fewest->channels.size() == most->channels.size()) {
        return most->channels.size();
    }
    return most->channels.size() < 3 ? 1 : 3;
}

/// The channel of `group` that counts as channel `index` of a pool of `count`.
std::size_t source_channel(const Totals& group, std::size_t index, std::size_t count) {
    return group.channels.size() < count ? 0 : index;
}

Totals pool(std::span<const Totals> groups) {
    const std::size_t count = pooled_channels(groups);
    Totals pooled{groups.front().dtype, 0, 0, std::vector<ChannelTotals>(count)};
    for (const Totals& group : groups) {
        pooled.images += group.images;
        pooled.pixels += group.pixels;
        for (std::size_t c = 0; c < count; ++c) {
            dataset::accumulate(pooled.channels[c], group.channels[source_channel(group, c, count)]);
        }
    }
    return pooled;
}

std::string list_kinds(std::span<const Totals> groups) {
    std::string list;
    for (const Totals& group : groups) {
        list += fmt::format("{}{} x {}", list.empty() ? "" : ", ", name_of(group.dtype), group.channels.size());
    }
    return list;
}

void check_compatible(const FileLog& ours, const FileLog& theirs) {
    if (!ours.counted.empty() && !theirs.counted.empty() && ours.settings != theirs.settings) {
        throw InvalidArgument(
            fmt::format("[Summary.merge] one summary counted {}, and the other {}", ours.settings, theirs.settings));
    }
    const auto is_shared = [&](const auto& file) { return ours.counted.contains(file.first); };
    if (const auto first = std::ranges::find_if(theirs.counted, is_shared); first != theirs.counted.end()) {
        throw InvalidArgument(
            fmt::format("[Summary.merge] the summaries overlap: both counted {} file(s), such as '{}'",
                        std::count_if(first, theirs.counted.end(), is_shared), first->first));
    }
}

void merge_logs(FileLog& ours, const FileLog& theirs) {
    if (!theirs.settings.empty() && (ours.settings.empty() || !theirs.counted.empty())) {
        ours.settings = theirs.settings;
    }
    for (const auto& file : theirs.counted) {
        ours.counted.insert(file);
        ours.failed.erase(file.first);
        ours.rows_name.clear();
        ours.rows_bytes = 0;
    }
    for (const auto& file : theirs.failed) {
        if (!ours.counted.contains(file.first)) {
            ours.failed.insert(file);
        }
    }
    ours.ignored.insert(theirs.ignored.begin(), theirs.ignored.end());
    ours.pending += theirs.pending;
    ours.shards.insert(theirs.shards.begin(), theirs.shards.end());
    for (const auto& added : theirs.shards) {
        const auto is_sibling = [&](const auto& shard) { return shard.second == added.second; };
        if (std::ranges::count_if(ours.shards, is_sibling) == added.second) {
            std::erase_if(ours.shards, is_sibling);
            return;
        }
    }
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
        return;
    }
    group->images += totals.images;
    group->pixels += totals.pixels;
    for (std::size_t c = 0; c < totals.channels.size(); ++c) {
        dataset::accumulate(group->channels[c], totals.channels[c]);
    }
}

void Summary::merge(const Summary& other) {
    if (&other == this) {
        throw InvalidArgument("[Summary.merge] the summaries overlap: they are one and the same");
    }
    check_compatible(files, other.files);
    if (std::max({pixels() + other.pixels(), images() + other.images(), files.pending + other.files.pending}) >
        dataset::max_count) {
        throw InvalidArgument("[Summary.merge] a summary holds fewer than 2^62 pixels");
    }
    for (const Totals& group : other.groups_) {
        absorb(group);
    }
    merge_logs(files, other.files);
}

std::vector<Totals> Summary::depths() const {
    std::vector<Totals> depths;
    for (auto first = groups_.begin(); first != groups_.end();) {
        const auto end = std::find_if(first + 1, groups_.end(), [&](const Totals& group) {
            return group.dtype != first->dtype || group.channels.size() > picture_channels;
        });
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

std::int64_t Summary::images() const {
    std::int64_t count = 0;
    for (const Totals& group : groups_) {
        count += group.images;
    }
    return count;
}

std::int64_t Summary::pixels() const {
    std::int64_t count = 0;
    for (const Totals& group : groups_) {
        count += group.pixels;
    }
    return count;
}

bool Summary::channels_pool() const {
    return std::ranges::all_of(groups_, [&](const Totals& group) {
        const std::size_t count = group.channels.size(), first = groups_.front().channels.size();
        return count == first || std::max(count, first) <= picture_channels;
    });
}

MeanStd<std::vector<double>> Summary::unit(std::optional<double> data_range) const {
    if (!channels_pool()) {
        throw InvalidArgument(
            fmt::format("[Summary.unit] the images ({}) have no channels in common: `depths` has the figures of each",
                        list_kinds(groups_)));
    }
    const std::size_t count = groups_.empty() ? 0 : pooled_channels(groups_);
    std::vector<double> mean(count), spread(count);
    double seen = 0;
    for (const Totals& group : groups_) {
        const double scale = full_scale(group.dtype, data_range);
        const auto added = static_cast<double>(group.pixels);
        const std::vector<double> means = group.mean(), deviations = group.std();
        for (std::size_t c = 0; c < count && added > 0; ++c) {
            const std::size_t source = source_channel(group, c, count);
            const double shift = means[source] / scale - mean[c], share = added / (seen + added);
            mean[c] += shift * share;
            spread[c] += added * std::pow(deviations[source] / scale, 2) + shift * shift * seen * share;
        }
        seen += added;
    }
    for (std::size_t c = 0; c < count; ++c) {
        mean[c] = seen > 0 ? mean[c] : std::numeric_limits<double>::quiet_NaN();
        spread[c] = std::sqrt(spread[c] / seen);
    }
    return {mean, spread};
}

}  // namespace pixfuse
