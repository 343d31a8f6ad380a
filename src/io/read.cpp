// Turns what a file's decoder gives into upright grey or RGB.

#include "read.hpp"

#include <new>
#include <vector>

#include "formats.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace io {
namespace {

Decoded decode_stored(const std::filesystem::path& path, const ReadOptions& options) {
    const Input input = open_input(path, options);
    switch (format_of(input)) {
        case FileFormat::png:
            return decode_png(input);
        case FileFormat::jpeg:
            return decode_jpeg(input);
        case FileFormat::tiff:
            return decode_tiff(input);
        case FileFormat::webp:
            return decode_webp(input);
        case FileFormat::gif:
            return decode_gif(input);
        case FileFormat::bmp:
            return decode_bmp(input);
        case FileFormat::pnm:
            return decode_pnm(input);
        case FileFormat::unknown:
            break;
    }
    constexpr const char* unknown =
        "not an image in a format that can be read: PNG, JPEG, TIFF, WebP, GIF, PNM, PFM or BMP";
    throw NotAnImage(fmt::format("[read] '{}' is {}", path.string(), input.size() == 0 ? "empty" : unknown));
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

}  // namespace

Decoded decode_file(const std::filesystem::path& path, const ReadOptions& options) {
    try {
        Decoded file = decode_stored(path, options);
        if (file.page.encoding != Encoding::plain) {
            file.pixels = rgb_of_inks(file.pixels, file.page.encoding);
        }
        file.pixels = upright(file.pixels, file.page.orientation);
        if (file.valid) {
            file.valid = upright(*file.valid, file.page.orientation);
        }
        return file;
    } catch (const OutOfMemory& error) {
        throw OutOfMemory(fmt::format("[read] '{}' does not fit in memory: {}", path.string(), error.cause()));
    } catch (const std::bad_alloc&) {
        throw OutOfMemory(fmt::format("[read] '{}' does not fit in memory", path.string()));
    }
}

}  // namespace io

ImageFile read_file(const std::filesystem::path& path, const ReadOptions& options) {
    const io::Decoded file = io::decode_file(path, options);
    return {file.pixels, file.valid, file.no_data, file.page.data_range, file.page.has_alpha};
}

Image read(const std::filesystem::path& path, const ReadOptions& options) { return read_file(path, options).pixels; }

}  // namespace pixfuse
