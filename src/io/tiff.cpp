// TIFF, on libtiff. libvips 8.14 reads no f16, f64 or tiled planes, passes YCbCr off as RGB, takes a broken chain of
// pages for its end, and walks that whole chain for each page that it loads.

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "formats.hpp"
#include "tiff_page.hpp"

namespace pixfuse::io {
namespace {

/// ImageJ past 4 GB, and tifffile if it is asked to, list the first page alone. Only the description tells of others.
std::uint64_t pages_by_description(const TiffFile& tiff) {
    const char* text = "";
    TIFFGetField(tiff.get(), TIFFTAG_IMAGEDESCRIPTION, &text);
    const std::string_view description = text, imagej_count = "\nimages=", shape = R"({"shape": [)";
    if (const auto at = description.find(imagej_count); description.starts_with("ImageJ=") && at != std::string::npos) {
        return std::strtoul(text + at + imagej_count.size(), nullptr, 10);
    }
    if (!description.starts_with(shape) || description.find(R"("truncated": true)") == std::string::npos) {
        return 1;
    }
    std::uint64_t samples = 1;
    for (char* at = const_cast<char*>(text + shape.size() - 1); *at == '[' || *at == ',';) {
        samples *= std::strtoul(at + 1, &at, 10);
    }
    const Shape page = tiff.stored_shape();
    return samples / std::max<std::uint64_t>(std::uint64_t(page.height) * page.width * page.channels, 1);
}

/// The offsets of the directories that are pages: not thumbnails, levels of a pyramid or transparency masks.
std::vector<std::uint64_t> list_pages(const Input& input, TiffFile& tiff) {
    const std::uint64_t described = pages_by_description(tiff);
    const std::uint64_t slices = tiff.tag<std::uint32_t>(TIFFTAG_IMAGEDEPTH);
    std::vector<std::uint64_t> pages{TIFFCurrentDirOffset(tiff.get())};
    while (tiff.next_directory()) {
        if ((tiff.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
            pages.push_back(TIFFCurrentDirOffset(tiff.get()));
        }
    }
    if (const std::uint64_t stated = std::max(described, slices * pages.size()); stated > pages.size()) {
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
