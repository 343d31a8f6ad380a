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
/// about to be tried again. Returns a warning about counted files that have changed or gone, or nothing.
std::string skip_counted(FileLog& log, std::vector<Entry>& entries);

/// Refuses to replace a file that is not a summary, or the summary of a run that could still be resumed.
void check_replaceable(const std::string& path);

}  // namespace pixfuse::cli
