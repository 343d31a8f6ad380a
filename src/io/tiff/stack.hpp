#pragma once

// How a microscope's TIFF arranges its planes. A plane is what one directory describes, and a page has one plane for
// each channel. ImageJ, OME and tifffile say so in the first description, and MetaMorph in a tag of its own.

#include <cstdint>
#include <vector>

#include "tiff/file.hpp"

namespace pixfuse::io {

/// For each page, the indices of its planes, channel by channel.
using PlanesByPage = std::vector<std::vector<std::uint64_t>>;

struct Stack {
    std::uint64_t planes = 0;  ///< How many the file says that it holds; 0 if it does not say.
    /// Whether planes that have no directory follow the first one without a gap.
    bool is_contiguous = false;

    // Channels in a regular order: the planes of a page are `channel_step` apart.
    std::uint64_t channels = 1;
    std::uint64_t channel_step = 1;

    PlanesByPage listed_pages{};  ///< Channels in any order. It may leave planes out.

    /// The pages of a file that has `count` planes.
    [[nodiscard]] PlanesByPage pages(std::uint64_t count) const;
};

/// What the current directory says of a file that lists `directories` planes.
Stack stack_described(const Input& input, const TiffFile& tiff, std::uint64_t directories);

/// The same from OME-XML. Planes that lie in other files are left out.
Stack ome_stack(const Input& input, std::string_view xml, std::uint64_t directories, int samples_per_plane);

}  // namespace pixfuse::io
