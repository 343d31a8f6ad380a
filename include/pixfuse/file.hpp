#pragma once

// What image files and saved summaries share. It does not need libvips.

#include <filesystem>
#include <string_view>

#include "pixfuse/error.hpp"

namespace pixfuse {

/// A file is missing, damaged, not an image or past a limit, or cannot be written. The message names it.
class FileError : public Error {
public:
    using Error::Error;
};

/// Writes beside `path`, flushes and renames, so that the file appears whole or not at all, and a failure leaves an
/// earlier one as it was. A symbolic link is followed, and a replaced file's permissions are kept.
void replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace pixfuse
