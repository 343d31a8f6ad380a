// Turns what a file's decoder gives into upright grey or RGB.

#include "read.hpp"

#include <vector>

#include "bool_images.hpp"
#include "formats.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace io {
namespace {

// CMYK to RGB, as in Pillow: each ink scales down the light that is left.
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

ImageFile declared_by(const Decoded& decoded) {
    ImageFile file{
        .pixels = decoded.pixels, .data_range = decoded.page.data_range, .has_alpha = decoded.page.has_alpha};
    if (!decoded.valid) {
        return file;
    }
    const Image& samples = *decoded.valid;
    if (is_anywhere(samples == 0)) {
        file.valid = samples.channels() == 1 ? samples : eval(Stream::cpu(), all_channels(samples));
        if (is_anywhere(samples != *file.valid)) {
            file.valid_samples = samples;
        }
    }
    return file;
}

}  // namespace

Decoded decode_file(const Input& input) {
    const FileFormat* format = format_of(input);
    if (format == nullptr) {
        constexpr const char* unknown =
            "not an image in a format that can be read: PNG, JPEG, TIFF, WebP, GIF, PNM, PFM or BMP";
        throw NotAnImage(
            fmt::format("[read] '{}' is {}", input.path().string(), input.size() == 0 ? "empty" : unknown));
    }
    Decoded file = format->decode(input);
    if (file.page.encoding != Encoding::plain) {
        file.pixels = rgb_of_inks(file.pixels, file.page.encoding);
    }
    file.pixels = upright(file.pixels, file.page.orientation);
    if (file.valid) {
        file.valid = upright(*file.valid, file.page.orientation);
    }
    return file;
}

}  // namespace io

ImageFile read_file(const std::filesystem::path& path, const ReadOptions& options) {
    return io::naming_file(path, [&] { return io::declared_by(io::decode_file(io::open_input(path, options))); });
}

Image read(const std::filesystem::path& path, const ReadOptions& options) { return read_file(path, options).pixels; }

}  // namespace pixfuse
