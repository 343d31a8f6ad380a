#pragma once

// TIFF's directory of tags, which EXIF and MPF segments use too. libtiff needs a whole image, in a file that can seek.

#include <string>
#include <vector>

#include "input.hpp"

namespace pixfuse::io {

inline constexpr std::string_view exif_signature{"Exif\0\0", 6};

/// The first directory of an EXIF or MPF segment, from its byte order mark on. What lies outside reads as 0.
class Directory {
public:
    explicit Directory(Bytes bytes) : bytes_(bytes) {}

    [[nodiscard]] std::uint32_t number(std::uint64_t at, int size) const;

    /// The first value of an integer tag, or where any other tag's data lies; 0 if there is no such tag.
    [[nodiscard]] std::uint32_t value(std::uint32_t tag) const;

    /// The value of an ASCII tag; empty if there is none.
    [[nodiscard]] std::string text(std::uint32_t tag) const;

private:
    /// Where a tag's entry starts, or the end of the segment.
    [[nodiscard]] std::uint64_t find(std::uint32_t tag) const;

    Bytes bytes_;
};

struct Tag {
    std::uint16_t id;
    int size;  ///< Of each value: 1 for ASCII, or 2, 4 or 8.
    std::vector<std::uint64_t> values;
};

Tag software_tag(std::string_view software);

/// A little-endian directory that starts at `offset`, and the values that do not fit in it. The tags are in rising
/// order. Unless it is the last, it points to the byte after it.
std::string encode_directory(const std::vector<Tag>& tags, std::uint64_t offset, bool is_last, bool is_big);

/// The start of a TIFF or BigTIFF.
std::string encode_tiff_header(std::uint64_t first_directory, bool is_big);

}  // namespace pixfuse::io
