#pragma once

// Canonical forms of paths.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace pixfuse::cli {

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// Absolute, with no links in it, and ending in a slash.
std::string real_folder(const std::filesystem::path& path);

/// The `real_folder` of a file, and then its name: a link to a file is a file of its own.
std::string real_path(const std::filesystem::path& path);

using OptionalPaths = std::vector<std::optional<std::string>>;

}  // namespace pixfuse::cli
