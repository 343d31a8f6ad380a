#pragma once

// Files that are too large to hold in memory.

#include <functional>

#include "pixfuse/file.hpp"

namespace pixfuse {

using AppendBytes = std::function<void(std::string_view bytes)>;

/// As `replace_file`, with the contents appended in parts. If `produce` throws, nothing is left of them.
void replace_file_in_parts(const std::filesystem::path& path, const std::function<void(const AppendBytes&)>& produce);

}  // namespace pixfuse
