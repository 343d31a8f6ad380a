#pragma once

// The tag that names the program which wrote a file: a text chunk in PNG, EXIF in JPEG and WebP, and a comment in PNM.

#include <string_view>

#include "input.hpp"

namespace pixfuse::io {

inline constexpr std::string_view pnm_software_prefix = "# Software: ";

/// Each returns the file's tag, or an empty string.
using ReadSoftware = std::string(const Input& input);
ReadSoftware png_software, jpeg_software, tiff_software, webp_software, pnm_software;

/// Each takes an encoded `file` that has no metadata, and passes it to `append` with the tag added.
using AddSoftware = void(std::string_view file, const Shape& shape, std::string_view software,
                         const AppendBytes& append);
AddSoftware add_png_software, add_jpeg_software, add_webp_software;

}  // namespace pixfuse::io
