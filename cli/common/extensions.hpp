#pragma once

#include <cstdint>
#include <filesystem>

namespace pixfuse::cli {

/// What a file's extension says that it holds.
enum class Contents : std::uint8_t {
    readable_image,
    unreadable_image,  ///< A picture in a format that pixfuse does not read.
    other_pixels,      ///< An array, a video, or the source of a picture, which often lie beside a data set's images.
    labels,
    unknown,
};

Contents contents_named(const std::filesystem::path& path);

}  // namespace pixfuse::cli
