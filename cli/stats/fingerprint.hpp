#pragma once

#include <string>
#include <vector>

#include "common/listing.hpp"

namespace pixfuse::cli {

/// Tells one data set's list of files from another's, and is the same wherever the folder is mounted or copied. It
/// covers every image's path within its folder and, since two data sets may have the same names, parts of a few images.
/// With no entries it is empty. Saved summaries hold it, so it must be the same in every release.
std::string fingerprint_of(const std::vector<Entry>& entries);

}  // namespace pixfuse::cli
