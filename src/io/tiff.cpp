// TIFF, on libtiff. libvips 8.14 reads no f16, f64 or tiled planes, passes YCbCr off as RGB, takes a broken chain of
// pages for its end, and walks that whole chain for each page that it loads.

#include <cstdlib>
#include <cstring>
#include <vector>

#include "formats.hpp"
#include "tiff_page.hpp"

namespace pixfuse::io {
namespace {

/// Past 4 GB, ImageJ lists the first page alone, and only its description tells of the others.
std::uint32_t pages_by_imagej(const TiffFile& tiff) {
    const char* description = "";
    TIFFGetField(tiff.get(), TIFFTAG_IMAGEDESCRIPTION, &description);
    const bool is_imagej = std::string_view(description).starts_with("ImageJ=");
    const char* count = is_imagej ? std::strstr(description, "\nimages=") : nullptr;
    return count == nullptr ? 1 : std::strtoul(count + std::strlen("\nimages="), nullptr, 10);
}

/// The offsets of the directories that are pages: not thumbnails, levels of a pyramid or transparency masks.
std::vector<std::uint64_t> list_pages(const Input& input, TiffFile& tiff) {
    const std::uint32_t stated = pages_by_imagej(tiff);
    std::vector<std::uint64_t> pages{TIFFCurrentDirOffset(tiff.get())};
    while (tiff.next_directory()) {
        if ((tiff.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
            pages.push_back(TIFFCurrentDirOffset(tiff.get()));
        }
    }
    if (stated > pages.size()) {
        input.expect_first_frame(stated);
    }
    return pages;
}

}  // namespace

Decoded decode_tiff(const Input& input) {
    TiffFile tiff(input);
    const std::vector<std::uint64_t> offsets = list_pages(input, tiff);
    const PageRange chosen = input.choose_pages(static_cast<int>(offsets.size()));
    const auto turn_to = [&](int index) {
        tiff.expect(TIFFSetSubDirectory(tiff.get(), offsets[chosen.first + index]) != 0);
        return TiffPage(input, tiff);
    };
    std::vector<Page> pages(chosen.count);
    for (int i = 0; i < chosen.count; ++i) {
        pages[i] = turn_to(i).page();
    }
    Decoded decoded = input.allocate(pages);
    for (int i = 0; i < chosen.count; ++i) {
        turn_to(i).decode_into(decoded.pixels.view().item(i));
    }
    return decoded;
}

}  // namespace pixfuse::io
