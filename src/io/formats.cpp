#include "formats.hpp"

#include <cctype>

namespace pixfuse::io {
namespace {

// A fixed list, so that a document, or a format whose faults nobody has checked, never reaches a decoder.
FileFormat format_beginning(Bytes bytes) {
    using std::string_view_literals::operator""sv;
    const std::string_view text = text_of(bytes);
    const auto at = [&](std::size_t offset, std::string_view signature) {
        return offset <= text.size() && text.substr(offset).starts_with(signature);
    };
    if (at(0, "\x89PNG\r\n\x1a\n")) {
        return FileFormat::png;
    }
    if (at(0, "\xff\xd8\xff")) {
        return FileFormat::jpeg;
    }
    if (at(0, "II*\0"sv) || at(0, "MM\0*"sv) || at(0, "II+\0"sv) || at(0, "MM\0+"sv)) {
        return FileFormat::tiff;
    }
    if (at(0, "RIFF") && at(8, "WEBP")) {
        return FileFormat::webp;
    }
    if (at(0, "GIF87a") || at(0, "GIF89a")) {
        return FileFormat::gif;
    }
    if (at(0, "BM") && at(15, "\0\0\0"sv)) {
        return FileFormat::bmp;
    }
    if (at(0, "P") && text.size() > 2 && "123456fF"sv.find(text[1]) != std::string_view::npos &&
        (std::isspace(bytes[2]) != 0 || text[2] == '#')) {
        return FileFormat::pnm;
    }
    return FileFormat::unknown;
}

}  // namespace

Input open_input(const std::filesystem::path& path, const ReadOptions& options) {
    return {path, options, [](Bytes start) { return format_beginning(start) != FileFormat::unknown; }};
}

FileFormat format_of(const Input& input) { return format_beginning(input.up_to(0, longest_signature)); }

}  // namespace pixfuse::io
