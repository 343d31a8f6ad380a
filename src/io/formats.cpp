#include "formats.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "codecs/software.hpp"

namespace pixfuse::io {
namespace {

using namespace std::string_view_literals;

bool is_png(std::string_view start) { return start.starts_with("\x89PNG\r\n\x1a\n"); }
bool is_jpeg(std::string_view start) { return start.starts_with("\xff\xd8\xff"); }
bool is_gif(std::string_view start) { return start.starts_with("GIF87a") || start.starts_with("GIF89a"); }
bool is_webp(std::string_view start) { return start.starts_with("RIFF") && start.find("WEBP", 8) == 8; }
bool is_bmp(std::string_view start) { return start.starts_with("BM") && start.find("\0\0\0"sv, 15) == 15; }

bool is_tiff(std::string_view start) {
    return std::ranges::count(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}, start.substr(0, 4)) != 0;
}

bool is_pnm(std::string_view start) {
    return starts_with_pnm_magic(start) && (std::isspace(static_cast<unsigned char>(start[2])) != 0 || start[2] == '#');
}

// A fixed list, so that a document, or a format whose faults nobody has checked, never reaches a decoder.
constexpr FileFormat readable_formats[] = {{is_png, decode_png, png_software},    {is_jpeg, decode_jpeg, jpeg_software},
                                           {is_tiff, decode_tiff, tiff_software}, {is_webp, decode_webp, webp_software},
                                           {is_gif, decode_gif, nullptr},         {is_bmp, decode_bmp, nullptr},
                                           {is_pnm, decode_pnm, pnm_software}};

const FileFormat* format_beginning(Bytes start) {
    const auto* found =
        std::ranges::find_if(readable_formats, [&](const auto& format) { return format.recognises(text_of(start)); });
    return found == std::end(readable_formats) ? nullptr : found;
}

}  // namespace

Input open_input(const std::filesystem::path& path, const ReadOptions& options) {
    return {path, options, [](Bytes start) { return format_beginning(start) != nullptr; }};
}

const FileFormat* format_of(const Input& input) { return format_beginning(input.up_to(0, longest_signature)); }

}  // namespace pixfuse::io
