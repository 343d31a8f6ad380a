#pragma once

#include <string>
#include <vector>

namespace pixfuse::cli {

/// The paths of a `--files-from` list, in its order: its lines, or the names that `find -print0` wrote. A `list` of "-"
/// is standard input.
std::vector<std::string> names_in_list(const std::string& list);

}  // namespace pixfuse::cli
