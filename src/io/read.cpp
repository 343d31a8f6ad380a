// Finds a file's format from its first bytes, and turns what its decoder gives into upright grey or RGB.

#include <algorithm>
#include <cctype>
#include <new>
#include <string_view>
#include <vector>

#include "formats.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/windows.hpp"

namespace pixfuse {
namespace io {
namespace {

using Decoder = Decoded (*)(const Input&);

// A fixed list, so that a document, or a format whose faults nobody has checked, never reaches a decoder.
Decoder decoder_for(Bytes bytes) {
    using std::string_view_literals::operator""sv;
    const std::string_view text = text_of(bytes);
    const auto at = [&](std::size_t offset, std::string_view signature) {
        return offset <= text.size() && text.substr(offset).starts_with(signature);
    };
    if (at(0, "\x89PNG\r\n\x1a\n")) {
        return decode_png;
    }
    if (at(0, "\xff\xd8\xff")) {
        return decode_jpeg;
    }
    if (at(0, "II*\0"sv) || at(0, "MM\0*"sv) || at(0, "II+\0"sv) || at(0, "MM\0+"sv)) {
        return decode_tiff;
    }
    if (at(0, "RIFF") && at(8, "WEBP")) {
        return decode_webp;
    }
    if (at(0, "GIF87a") || at(0, "GIF89a")) {
        return decode_gif;
    }
    if (at(0, "BM") && at(15, "\0\0\0"sv)) {
        return decode_bmp;
    }
    if (at(0, "P") && text.size() > 2 && "123456fF"sv.find(text[1]) != std::string_view::npos &&
        (std::isspace(bytes[2]) != 0 || text[2] == '#')) {
        return decode_pnm;
    }
    return nullptr;
}

// Each ink takes away its share of the light, as in Pillow.
Image rgb_of_inks(const Image& inks, Encoding encoding) {
    const int full = inks.dtype() == DType::u8 ? 255 : 65535;
    const auto light = [&](int ink) {
        return encoding == Encoding::inverted_cmyk ? channel(inks, ink) : ~cast(channel(inks, ink), inks.dtype());
    };
    std::vector<Expr> channels;
    for (int i = 0; i < inks.channels(); ++i) {
        if (i != 3) {
            channels.push_back(i < 3 ? cast(light(i) * light(3) / full, inks.dtype()) : channel(inks, i));
        }
    }
    return eval(Stream::cpu(), merge(channels));
}

Image upright(const Image& stored, int orientation) {
    if (orientation < 2 || orientation > 8) {
        return stored;
    }
    const AnyView view = orientation >= 5 ? stored.view().transpose() : stored.view();
    constexpr Flip flips[] = {Flip::horizontal, Flip::both, Flip::vertical};
    const int turn = (orientation - 1) % 4;
    return Image::copy_of(Stream::cpu(), turn == 0 ? view : view.flip(flips[turn - 1]));
}

struct Picture {
    Image pixels;
    bool is_jpeg;
};

Picture decode_file(const std::filesystem::path& path, const ReadOptions& options) {
    const Input input(path, options, [](Bytes start) { return decoder_for(start) != nullptr; });
    const Decoder decode = decoder_for(input.bytes());
    if (decode == nullptr) {
        constexpr const char* unknown =
            "not an image in a format that can be read: PNG, JPEG, TIFF, WebP, GIF, PNM, PFM or BMP";
        throw NotAnImage(fmt::format("[read] '{}' is {}", path.string(), input.bytes().empty() ? "empty" : unknown));
    }
    auto [page, pixels] = decode(input);
    if (page.encoding != Encoding::plain) {
        pixels = rgb_of_inks(pixels, page.encoding);
    }
    return {upright(pixels, page.orientation), decode == decode_jpeg};
}

Picture read_file(const std::filesystem::path& path, const ReadOptions& options) {
    try {
        return decode_file(path, options);
    } catch (const OutOfMemory& error) {
        throw OutOfMemory(fmt::format("[read] '{}' does not fit in memory: {}", path.string(), error.cause()));
    } catch (const std::bad_alloc&) {
        throw OutOfMemory(fmt::format("[read] '{}' does not fit in memory", path.string()));
    }
}

/// JPEG leaves faint pixels beside every edge, so black is whatever is nearer to it than to the brightest. That ringing
/// stays within a block of 16 pixels, so a dim pixel further out was drawn, and would be lost.
Image mask_of_jpeg(const std::filesystem::path& path, const Image& picture) {
    constexpr int block = 16, faintest_drawn = 8;
    const Stream cpu = Stream::cpu();
    const Expr grey = gray(picture);
    Image selected = eval(cpu, grey * 2 > norm(grey, Norm::inf));
    const Expr far_out = box_blur(selected, 2 * block + 1) == 0;
    if (eval(cpu, count_nonzero(grey >= faintest_drawn, {.mask = far_out})).value() > 0) {
        throw FileError(
            fmt::format("[read] '{}' is a JPEG of several brightnesses, so what it selects is not clear: "
                        "save the mask as a PNG",
                        path.string()));
    }
    return selected;
}

}  // namespace
}  // namespace io

Image read(const std::filesystem::path& path, const ReadOptions& options) {
    return io::read_file(path, options).pixels;
}

Image read_mask(const std::filesystem::path& path, const ReadOptions& options) {
    const io::Picture file = io::read_file(path, options);
    const Image& picture = file.pixels;
    if (file.is_jpeg) {
        return io::mask_of_jpeg(path, picture);
    }
    const bool has_alpha = picture.channels() == 2 || picture.channels() == 4;
    const int colours = picture.channels() - (has_alpha ? 1 : 0);
    Expr selected = channel(picture, 0) != 0;
    for (int i = 1; i < colours; ++i) {
        selected = selected | (channel(picture, i) != 0);
    }
    return eval(Stream::cpu(), has_alpha ? selected & (channel(picture, colours) != 0) : selected);
}

}  // namespace pixfuse
