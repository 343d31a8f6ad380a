#pragma once

// Which files a saved summary has counted already.

#include <optional>
#include <string>
#include <vector>

#include "common/listing.hpp"
#include "pixfuse/summary.hpp"

namespace pixfuse::cli {

/// Nothing if there is no such file.
std::optional<FileLog::Stamp> stamp_of(const std::string& path);

/// Takes the files that `log` has counted out of `entries`, even if they have moved, and forgets the failures that are
/// about to be tried again. Pixels cannot be taken out of the totals, so without `force` it refuses a counted file that
/// has changed, or has gone from one of the run's `paths`. Returns a warning about any others of that kind, or nothing.
std::string skip_counted(FileLog& log, std::vector<Entry>& entries, const std::vector<std::string>& paths, bool force);

/// Records that the summary covers `shard` of the list of files with this fingerprint.
void log_shard(FileLog& log, Shard shard, const std::string& listing);

}  // namespace pixfuse::cli
