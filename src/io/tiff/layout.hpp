#pragma once

// Which directories of a TIFF hold its pages, and which only hold thumbnails, levels of a pyramid or masks.

#include <vector>

#include "tiff/file.hpp"

namespace pixfuse::io {

struct Plane {
    std::uint64_t directory = 0;  ///< Its offset.
    std::uint64_t mask = 0;       ///< The offset of its internal mask's directory, or 0.
    std::uint64_t shift = 0;      ///< As for `TiffFile::decode_block`.
};

/// Each page of the file, as one plane or as one for each channel. Refuses a file of which only a part can be read,
/// unless the caller asked for a page.
std::vector<std::vector<Plane>> list_pages(const Input& input, TiffFile& tiff);

}  // namespace pixfuse::io
