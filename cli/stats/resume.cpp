#include "stats/resume.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/paths.hpp"

namespace pixfuse::cli {
namespace {

namespace fs = std::filesystem;

/// Counted files that are no longer where they were: the name and size, then the time and the path.
using Missing = std::multimap<std::tuple<std::string, std::int64_t, std::int64_t>, std::string>;

/// Whether `entry` is a missing file in a new place, which it then records.
bool has_moved(const Entry& entry, Missing& missing, FileLog& log) {
    const std::optional<FileLog::Stamp> stamp = missing.empty() ? std::nullopt : stamp_of(entry.real());
    if (!stamp) {
        return false;
    }
    if (const auto same = missing.find({entry.name, stamp->bytes, stamp->modified}); same != missing.end()) {
        log.counted.erase(same->second);
        log.counted[entry.real()] = *stamp;
        missing.erase(same);
        return true;
    }
    return false;
}

/// A file with a missing file's name and size but another time may be a copy or a different picture, so it is refused.
void refuse_possible_copy(const Entry& entry, const Missing& missing) {
    const std::optional<FileLog::Stamp> stamp = missing.empty() ? std::nullopt : stamp_of(entry.real());
    const auto like = stamp ? missing.lower_bound({entry.name, stamp->bytes, INT64_MIN}) : missing.end();
    if (like != missing.end() && std::get<0>(like->first) == entry.name && std::get<1>(like->first) == stamp->bytes) {
        throw FileError(fmt::format(
            "'{}' may be a copy of '{}', which was counted and has gone. If it is, copy the files with their times "
            "(cp -p); if not, give them a summary of their own, and merge the two",
            entry.shown(), like->second));
    }
}

/// The first of the missing files that was in one of these folders, or nothing.
std::string gone_from(const std::vector<std::string>& paths, const Missing& missing) {
    std::set<std::string> folders;
    for (const std::string& path : paths) {
        if (std::error_code error; !missing.empty() && fs::is_directory(path, error)) {
            folders.insert(real_folder(path));
        }
    }
    for (const auto& [identity, path] : missing) {
        for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
            if (folders.contains(path.substr(0, slash + 1))) {
                return path;
            }
        }
    }
    return {};
}

}  // namespace

std::optional<FileLog::Stamp> stamp_of(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
        return std::nullopt;
    }
    return FileLog::Stamp{status.st_size, status.st_mtim.tv_sec * 1'000'000 + status.st_mtim.tv_nsec / 1000};
}

std::string skip_counted(FileLog& log, std::vector<Entry>& entries, const std::vector<std::string>& paths, bool force) {
    Missing missing;
    std::size_t changed = 0;
    std::string example;
    for (const auto& [path, then] : log.counted) {
        const std::optional<FileLog::Stamp> now = stamp_of(path);
        if (!now) {
            missing.emplace(std::tuple{fs::path(path).filename(), then.bytes, then.modified}, path);
        } else if (*now != then && changed++ == 0) {
            example = path;
        }
    }
    std::erase_if(entries, [&](const Entry& entry) {
        return log.counted.contains(entry.real()) || has_moved(entry, missing, log);
    });
    for (const Entry& entry : entries) {
        refuse_possible_copy(entry, missing);
        log.failed.erase(entry.real());
        log.ignored.erase(entry.real());
    }
    std::error_code error;
    std::erase_if(log.ignored, [&](const std::string& path) { return !fs::exists(fs::symlink_status(path, error)); });
    std::erase_if(log.failed, [&](const auto& file) {
        return !fs::exists(fs::symlink_status(file.first, error)) ||
               (fs::is_directory(file.first, error) && access(file.first.c_str(), R_OK | X_OK) == 0);
    });
    if (changed + missing.size() == 0) {
        return {};
    }
    if (const std::string stale = changed > 0 ? example : gone_from(paths, missing); !stale.empty() && !force) {
        throw FileError(fmt::format(
            "'{}' has {} since it was counted, and its earlier pixels are in the totals: delete the summary to count "
            "the files as they are, or add --force to keep those pixels",
            stale, changed > 0 ? "changed" : "gone"));
    }
    return fmt::format("{} counted file(s), such as '{}', have changed or gone; the totals hold their earlier pixels",
                       changed + missing.size(), changed > 0 ? example : missing.begin()->second);
}

void log_shard(FileLog& log, Shard shard, const std::string& listing) {
    if (shard.count == 1 || log.whole_listings.contains(listing)) {
        log.shards.clear();
        log.listing.clear();
        if (!listing.empty()) {
            log.whole_listings.insert(listing);
        }
        return;
    }
    if (!log.listing.empty() && log.listing != listing) {
        // The list of files has changed, so the shards that the summary recorded earlier are no longer complete.
        log.shards.clear();
    }
    log.shards.emplace(shard.index, shard.count);
    log.listing = listing;
}

}  // namespace pixfuse::cli
