#pragma once

#include <string>
#include <vector>

#include "common/listing.hpp"

namespace pixfuse::cli {

/// The file of each item: the paths and then the list's, in their order and with any repeats. A folder stands for the
/// images that `stats` would find in it, sorted by path.
std::vector<std::string> item_paths(const InputPaths& input_paths);

}  // namespace pixfuse::cli
