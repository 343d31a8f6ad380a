#include "file_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace pixfuse::dataset {
namespace {

[[noreturn]] void refuse(const std::string& why) { throw InvalidArgument("[Summary.merge] " + why); }

/// Whether `whole` covers a list of files that `other` counted all or part of.
bool covers_listing_of(const FileLog& whole, const FileLog& other) {
    const auto is_covered = [&](const std::string& listing) { return whole.whole_listings.contains(listing); };
    return is_covered(other.listing) || std::ranges::any_of(other.whole_listings, is_covered);
}

void check_shards(const FileLog& ours, const FileLog& theirs) {
    if (covers_listing_of(ours, theirs) || covers_listing_of(theirs, ours)) {
        refuse("the summaries overlap: they counted the same files, under two mount points or as copies");
    }
    if (!ours.listing.empty() && !theirs.listing.empty() && ours.listing != theirs.listing) {
        refuse(
            "they are shards of different lists of files. Give each shard the same PATH, and if files have come or "
            "changed since, run each again with --resume");
    }
    for (const auto& [their_index, their_count] : theirs.shards) {
        for (const auto& [index, count] : ours.shards) {
            // Shard I/N has the files whose hash is I modulo N.
            if ((index - their_index) % std::gcd(count, their_count) == 0) {
                refuse(fmt::format("the summaries overlap: one counted shard {}/{}, and the other shard {}/{}", index,
                                   count, their_index, their_count));
            }
        }
    }
}

void merge_shards(FileLog& ours, const FileLog& theirs) {
    ours.whole_listings.insert(theirs.whole_listings.begin(), theirs.whole_listings.end());
    ours.listing = ours.listing.empty() ? theirs.listing : ours.listing;
    ours.shards.insert(theirs.shards.begin(), theirs.shards.end());
    ExactSum covered;
    for (const auto& [index, count] : ours.shards) {
        covered += ExactSum(1.0 / count);
    }
    if (covered.value() > 1 - 1e-15) {
        ours.shards.clear();
        if (!ours.listing.empty()) {
            ours.whole_listings.insert(std::exchange(ours.listing, {}));
        }
    }
}

}  // namespace

void check_mergeable(const FileLog& ours, const FileLog& theirs) {
    if (!ours.counted.empty() && !theirs.counted.empty() && ours.settings != theirs.settings) {
        refuse(fmt::format("one summary counted {}, and the other {}", ours.settings, theirs.settings));
    }
    const auto is_shared = [&](const auto& file) { return ours.counted.contains(file.first); };
    if (const auto first = std::ranges::find_if(theirs.counted, is_shared); first != theirs.counted.end()) {
        refuse(fmt::format("the summaries overlap: both counted {} file(s), such as '{}'",
                           std::count_if(first, theirs.counted.end(), is_shared), first->first));
    }
    check_shards(ours, theirs);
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
    // The summary of each file is merged into a run's, and must leave its shards alone.
    if (!theirs.shards.empty() || !theirs.whole_listings.empty()) {
        merge_shards(ours, theirs);
    }
}

}  // namespace pixfuse::dataset
