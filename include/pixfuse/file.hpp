#pragma once

// What image files and saved summaries share. It does not need libvips.

#include <filesystem>
#include <functional>
#include <string_view>

#include "pixfuse/error.hpp"

namespace pixfuse {

/// A file is missing, damaged, not an image or past a limit, or cannot be written. The message names it.
class FileError : public Error {
public:
    using Error::Error;
};

/// The absolute path, with no links in it, of the file that writing to `path` would replace or create.
std::filesystem::path file_behind(const std::filesystem::path& path);

/// Writes beside `path`, flushes and renames, so that the file appears whole or not at all, and a failure leaves an
/// earlier one as it was. A symbolic link is followed, and a replaced file's permissions are kept. The file has
/// no name until it is whole, so not even a kill leaves a part of it, on file systems that have `O_TMPFILE`.
void replace_file(const std::filesystem::path& path, std::string_view contents);

using AppendBytes = std::function<void(std::string_view bytes)>;

/// The same for contents too large to hold, which are appended in parts. If `produce` throws, nothing is left of them.
void replace_file_in_parts(const std::filesystem::path& path, const std::function<void(const AppendBytes&)>& produce);

}  // namespace pixfuse
