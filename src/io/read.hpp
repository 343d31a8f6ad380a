#pragma once

#include "input.hpp"

namespace pixfuse::io {

/// Decodes a file of any format, and turns it into upright grey or RGB.
Decoded decode_file(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace pixfuse::io
