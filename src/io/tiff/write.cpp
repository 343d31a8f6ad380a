// Writes an uncompressed TIFF from start to end, so that it needs no second copy of the pixels.

#include <tiff.h>

#include "formats.hpp"
#include "tiff/directory.hpp"

namespace pixfuse::io {
namespace {

/// The tags of a page whose pixels start at `offset`.
std::vector<Tag> page_tags(const Image& image, std::uint64_t offset, bool is_big) {
    constexpr std::uint64_t strip_bytes = 1 << 18;
    const std::uint64_t width = image.width(), height = image.height(), channels = image.channels();
    const std::uint64_t sample_bytes = size_of(image.dtype()), row_bytes = width * channels * sample_bytes;
    const std::uint64_t rows = std::clamp<std::uint64_t>(strip_bytes / row_bytes, 1, height);
    Tag starts{TIFFTAG_STRIPOFFSETS, is_big ? 8 : 4, {}}, sizes{TIFFTAG_STRIPBYTECOUNTS, starts.size, {}};
    for (std::uint64_t y = 0; y < height; y += rows) {
        starts.values.push_back(offset + y * row_bytes);
        sizes.values.push_back(std::min(rows, height - y) * row_bytes);
    }
    const auto repeated = [](int tag, std::uint64_t value, std::uint64_t count = 1) {
        return Tag{static_cast<std::uint16_t>(tag), 2, std::vector(count, value)};
    };
    const std::uint64_t colours = channels == 3 || channels == 4 ? 3 : 1;
    const int integers = is_signed_integer(image.dtype()) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
    std::vector<Tag> tags{
        {TIFFTAG_IMAGEWIDTH, 4, {width}},
        {TIFFTAG_IMAGELENGTH, 4, {height}},
        repeated(TIFFTAG_BITSPERSAMPLE, 8 * sample_bytes, channels),
        repeated(TIFFTAG_COMPRESSION, COMPRESSION_NONE),
        repeated(TIFFTAG_PHOTOMETRIC, colours == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK),
        starts,
        repeated(TIFFTAG_SAMPLESPERPIXEL, channels),
        {TIFFTAG_ROWSPERSTRIP, 4, {rows}},
        sizes,
        repeated(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG),
        repeated(TIFFTAG_SAMPLEFORMAT, is_float(image.dtype()) ? SAMPLEFORMAT_IEEEFP : integers, channels)};
    if (channels > colours) {
        tags.push_back(repeated(TIFFTAG_EXTRASAMPLES, channels <= 4 ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED,
                                channels - colours));
    }
    return tags;
}

}  // namespace

void encode_tiff(const Image& image, const WriteOptions& options, const AppendBytes& append) {
    static_assert(std::endian::native == std::endian::little, "the samples are written as they are in memory");
    constexpr std::uint64_t most_directory_bytes = 1024;
    const std::uint64_t bytes = image.shape().samples() * size_of(image.dtype()), pages = image.batch();
    const bool is_big = bytes + pages * most_directory_bytes > std::uint64_t{3} << 30;
    const std::uint64_t start = encode_tiff_header(0, is_big).size();
    std::uint64_t offset = start + bytes + bytes % 2;
    append(encode_tiff_header(offset, is_big));
    append({static_cast<const char*>(image.view().data), bytes});
    append(std::string(bytes % 2, 0));
    for (std::uint64_t page = 0; page < pages; ++page) {
        std::vector<Tag> tags = page_tags(image, start + bytes / pages * page, is_big);
        if (!options.software.empty()) {
            tags.push_back(software_tag(options.software));
        }
        std::ranges::sort(tags, {}, &Tag::id);
        const std::string directory = encode_directory(tags, offset, page + 1 == pages, is_big);
        append(directory);
        offset += directory.size();
    }
}

}  // namespace pixfuse::io
