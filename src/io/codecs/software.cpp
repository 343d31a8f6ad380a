#include "codecs/software.hpp"

#include "codecs/chunks.hpp"
#include "formats.hpp"
#include "tiff/directory.hpp"
#include "tiff/file.hpp"

namespace pixfuse {
namespace io {
namespace {

constexpr std::string_view png_keyword{"Software\0", 9};

std::string exif_naming(std::string_view software) {
    return encode_tiff_header(8, false) + encode_directory({software_tag(software)}, 8, true, false);
}

}  // namespace

std::string png_software(const Input& input) {
    std::string software;
    each_png_chunk(input, [&](const Chunk& chunk) {
        if (chunk.type == "tEXt" && text_of(input.bytes(chunk.start, chunk.size)).starts_with(png_keyword)) {
            software = text_of(input.bytes(chunk.start, chunk.size)).substr(png_keyword.size());
        }
    });
    return software;
}

std::string jpeg_software(const Input& input) {
    constexpr std::uint32_t first_application_marker = 0xffe0;
    for (std::uint64_t at = 2; input.number(at, 2, std::endian::big) >= first_application_marker;) {
        const Bytes segment = input.bytes(at + 4, std::max(input.number(at + 2, 2, std::endian::big), 2U) - 2);
        if (text_of(segment).starts_with(exif_signature)) {
            return Directory(segment.subspan(exif_signature.size())).text(TIFFTAG_SOFTWARE);
        }
        at += 4 + segment.size();
    }
    return {};
}

std::string tiff_software(const Input& input) { return std::string(TiffFile(input).text(TIFFTAG_SOFTWARE)); }

std::string webp_software(const Input& input) {
    std::string software;
    each_webp_chunk(input, [&](const Chunk& chunk) {
        if (chunk.type == "EXIF") {
            software = Directory(input.bytes(chunk.start, chunk.size)).text(TIFFTAG_SOFTWARE);
        }
    });
    return software;
}

std::string pnm_software(const Input& input) {
    std::string_view line = text_of(input.up_to(3, 512));
    line = line.substr(0, line.find('\n'));
    return std::string(line.starts_with(pnm_software_prefix) ? line.substr(pnm_software_prefix.size()) : "");
}

void add_png_software(std::string_view file, const Shape& /*shape*/, std::string_view software,
                      const AppendBytes& append) {
    constexpr std::size_t header_end = 33;
    append(file.substr(0, header_end));
    append(encode_png_chunk("tEXt", std::string(png_keyword).append(software)));
    append(file.substr(header_end));
}

void add_jpeg_software(std::string_view file, const Shape& /*shape*/, std::string_view software,
                       const AppendBytes& append) {
    // A JFIF segment must stay the first.
    const std::size_t start = file.substr(2).starts_with("\xff\xe0") ? 4 + static_cast<std::uint8_t>(file[5]) : 2;
    const std::string exif = std::string(exif_signature) + exif_naming(software);
    std::string head = std::string(file.substr(0, start)) + "\xff\xe1";
    append_number(head, 2 + exif.size(), 2, std::endian::big);
    append(head + exif);
    append(file.substr(start));
}

void add_webp_software(std::string_view file, const Shape& shape, std::string_view software,
                       const AppendBytes& append) {
    // Only the extended form of the file holds EXIF. Its first chunk has flags, and the size.
    constexpr int has_exif = 8;
    std::string extended;
    append_number(extended, has_exif, 4, std::endian::little);
    append_number(extended, shape.width - 1, 3, std::endian::little);
    append_number(extended, shape.height - 1, 3, std::endian::little);
    const std::string first = encode_webp_chunk("VP8X", extended);
    const std::string last = encode_webp_chunk("EXIF", exif_naming(software));
    // Some releases of libvips write metadata even when they are told not to.
    std::string_view picture = file.substr(file.find("VP8L", 12));
    const std::uint32_t size = number_in({reinterpret_cast<const std::uint8_t*>(&picture[4]), 4}, std::endian::little);
    picture = picture.substr(0, 8 + size + size % 2);
    std::string head = "RIFF";
    append_number(head, 4 + first.size() + picture.size() + last.size(), 4, std::endian::little);
    append(head + "WEBP" + first);
    append(picture);
    append(last);
}

}  // namespace io

std::string read_software(const std::filesystem::path& path) {
    const io::Input input = io::open_input(path, {});
    try {
        const io::FileFormat* format = io::format_of(input);
        return format != nullptr && format->software != nullptr ? format->software(input) : "";
    } catch (const FileError&) {
        return {};
    }
}

}  // namespace pixfuse
