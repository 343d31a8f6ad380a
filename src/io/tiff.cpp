// TIFF. libtiff lists the pages and decodes those that hold whole samples, since libvips 8.14 reads no f16, f64 or
// tiled planes, and takes a broken chain of pages for its end. libvips expands palettes, bitmaps and the like.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <vector>

#include "tiff_file.hpp"
#include "vips.hpp"

namespace pixfuse::io {
namespace {

std::optional<DType> dtype_of_samples(const TiffFile& tiff) {
    const auto format = tiff.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
    const auto bits = tiff.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
    for (const DType dtype : {DType::u8, DType::s8, DType::u16, DType::s16, DType::u32, DType::s32, DType::u64,
                              DType::s64, DType::f16, DType::f32, DType::f64}) {
        const int integer_format = is_signed_integer(dtype) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
        if (size_of(dtype) * 8 == bits && format == (is_float(dtype) ? SAMPLEFORMAT_IEEEFP : integer_format)) {
            return dtype;
        }
    }
    return std::nullopt;
}

/// The current page, if its decoded blocks are its samples.
std::optional<Page> plain_page(const Input& input, const TiffFile& tiff) {
    auto photometric = tiff.tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC);
    if (photometric == PHOTOMETRIC_YCBCR && tiff.tag<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG) {
        TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        photometric = PHOTOMETRIC_RGB;
    }
    const std::optional<DType> dtype = dtype_of_samples(tiff);
    const int channels = tiff.tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    const bool is_cmyk =
        photometric == PHOTOMETRIC_SEPARATED && channels >= 4 && (dtype == DType::u8 || dtype == DType::u16);
    if (photometric > PHOTOMETRIC_PALETTE && photometric != PHOTOMETRIC_YCBCR && !is_cmyk) {
        input.fail("is a TIFF whose colours are not supported (photometric interpretation {})", photometric);
    }
    if (!dtype || !(photometric == PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_RGB || is_cmyk)) {
        return std::nullopt;
    }
    return Page{
        .shape = {tiff.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH), tiff.tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH), channels},
        .dtype = *dtype,
        .encoding = is_cmyk ? Encoding::cmyk : Encoding::plain,
        .orientation = tiff.tag<std::uint16_t>(TIFFTAG_ORIENTATION)};
}

/// Decodes the strips or tiles of the current page.
void decode_blocks(const Input& input, TiffFile& tiff, const AnyView& pixels) {
    const Shape& shape = pixels.shape;
    const bool tiled = TIFFIsTiled(tiff.get()) != 0;
    const int planes = tiff.tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? shape.channels : 1;
    const Shape block{tiled ? tiff.tag<std::uint32_t>(TIFFTAG_TILELENGTH)
                            : std::min<std::int64_t>(tiff.tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), shape.height),
                      tiled ? tiff.tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : shape.width, shape.channels / planes};
    const bool in_place = !tiled && planes == 1;
    const Image scratch = in_place ? Image() : input.allocate(Page{.shape = block, .dtype = pixels.dtype}).pixels;
    const std::int64_t row_bytes = block.width * block.channels * size_of(pixels.dtype);
    std::uint32_t index = 0;
    for (int plane = 0; plane < planes; ++plane) {
        for (std::int64_t y = 0; y < shape.height; y += block.height) {
            for (std::int64_t x = 0; x < shape.width; x += block.width) {
                const Box box{x, y, std::min(block.width, shape.width - x), std::min(block.height, shape.height - y)};
                tiff.decode_block(index++, in_place ? row_of(pixels, y) : scratch.view().data,
                                  (tiled ? block.height : box.height) * row_bytes);
                if (!in_place) {
                    copy(Stream::cpu(), pixels.crop(box).channel(plane, block.channels),
                         scratch.view().crop({0, 0, box.width, box.height}));
                }
            }
        }
    }
}

/// libvips does not notice all the damage that `decode_block` does.
void verify_blocks(TiffFile& tiff) {
    TIFF* file = tiff.get();
    const bool tiled = TIFFIsTiled(file) != 0;
    const auto height = tiff.tag<std::uint32_t>(TIFFTAG_IMAGELENGTH);
    const auto rows = std::min(tiff.tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), height);
    std::vector<std::uint8_t> block(tiled ? TIFFTileSize(file) : TIFFStripSize(file));
    for (std::uint32_t i = 0, y = 0; i < (tiled ? TIFFNumberOfTiles(file) : TIFFNumberOfStrips(file)); ++i) {
        tiff.decode_block(i, block.data(),
                          tiled ? std::ssize(block) : TIFFVStripSize(file, std::min(rows, height - y)));
        y = height - y > rows ? y + rows : 0;
    }
}

/// Past 4 GB, ImageJ lists the first page alone, and only its description tells of the others.
std::uint32_t pages_by_imagej(const TiffFile& tiff) {
    const char* description = "";
    TIFFGetField(tiff.get(), TIFFTAG_IMAGEDESCRIPTION, &description);
    const bool is_imagej = std::string_view(description).starts_with("ImageJ=");
    const char* count = is_imagej ? std::strstr(description, "\nimages=") : nullptr;
    return count == nullptr ? 1 : std::strtoul(count + std::strlen("\nimages="), nullptr, 10);
}

struct Directory {
    int index = 0;
    std::uint64_t offset = 0;
};

/// The directories that are pages: not thumbnails, levels of a pyramid or transparency masks.
std::vector<Directory> list_pages(const Input& input, TiffFile& tiff) {
    const std::uint32_t stated = pages_by_imagej(tiff);
    std::vector<Directory> pages;
    int index = 0;
    do {
        if (index == 0 ||
            (tiff.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
            pages.push_back({index, TIFFCurrentDirOffset(tiff.get())});
        }
        ++index;
    } while (tiff.next_directory());
    if (stated > pages.size()) {
        input.expect_first_frame(stated);
    }
    return pages;
}

}  // namespace

Decoded decode_tiff(const Input& input) {
    TiffFile tiff(input);
    const std::vector<Directory> all = list_pages(input, tiff);
    const auto [first, count] = input.choose_pages(static_cast<int>(all.size()));
    const std::span chosen = std::span(all).subspan(first, count);
    const auto turn_to = [&](const Directory& directory) {
        tiff.expect(TIFFSetSubDirectory(tiff.get(), directory.offset) != 0);
        return plain_page(input, tiff);
    };
    const auto loader_of = [&](const Directory& directory) {
        return VipsLoader(input, "tiffload_source", fmt::format("page={}", directory.index));
    };

    std::vector<Page> pages;
    for (const Directory& directory : chosen) {
        const std::optional<Page> plain = turn_to(directory);
        pages.push_back(plain ? *plain : loader_of(directory).page());
    }
    Decoded decoded = input.allocate(pages);
    for (int i = 0; i < count; ++i) {
        if (turn_to(chosen[i])) {
            decode_blocks(input, tiff, decoded.pixels.view().item(i));
        } else {
            verify_blocks(tiff);
            loader_of(chosen[i]).decode_into(decoded.pixels.view().item(i));
        }
    }
    return decoded;
}

}  // namespace pixfuse::io
