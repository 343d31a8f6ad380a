#include "stats/resume.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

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

/// A copy has the original's name and size but a time of its own, and so may a different picture.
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

}  // namespace

std::optional<FileLog::Stamp> stamp_of(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
        return std::nullopt;
    }
    return FileLog::Stamp{status.st_size, status.st_mtim.tv_sec * 1'000'000 + status.st_mtim.tv_nsec / 1000};
}

std::string skip_counted(FileLog& log, std::vector<Entry>& entries) {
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
    return fmt::format("{} counted file(s), such as '{}', have changed or gone; the totals hold their earlier pixels",
                       changed + missing.size(), changed > 0 ? example : missing.begin()->second);
}

void check_replaceable(const std::string& path) {
    const std::optional<FileLog::Stamp> stamp = stamp_of(path);
    if (!stamp || stamp->bytes == 0) {
        return;
    }
    std::int64_t pending = 0;
    try {
        pending = Summary::load(path).files.pending;
    } catch (const FileError& error) {
        throw FileError(fmt::format("{}. It is left as it is: delete it, or choose another name", error.cause()));
    }
    if (pending > 0) {
        throw FileError(
            fmt::format("'{}' is from a run that has {} files to go: add --resume, or delete it", path, pending));
    }
}

}  // namespace pixfuse::cli
