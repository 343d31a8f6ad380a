// Which pixels a file selects when it is used as a mask.

#include "bool_images.hpp"
#include "formats.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/windows.hpp"
#include "read.hpp"

namespace pixfuse {
namespace io {
namespace {

/// Neither zero nor NaN.
Expr is_set(const Expr& sample) { return is_float(sample.dtype()) ? abs(sample) > 0 : sample != 0; }

/// `x`, and zero where the file is transparent or holds no data.
Expr where_visible(const Decoded& file, Expr x) {
    if (file.valid) {
        x = where(all_channels(*file.valid), x, false);
    }
    return file.page.has_alpha ? where(is_set(channel(file.pixels, file.pixels.channels() - 1)), x, false) : x;
}

/// Lossy coding leaves ringing beside every edge, so the mask is thresholded at half its maximum. Ringing stays within
/// a block of 16 pixels, so a dim pixel further out is part of the drawing. It would be lost, and is an error.
Image bright_part(const Input& input, const Expr& grey) {
    constexpr int block = 16, faintest_drawn = 8;
    Image selected = eval(Stream::cpu(), grey * 2 > norm(grey, Norm::inf));
    if (is_anywhere((grey >= faintest_drawn) & (box_blur(selected, 2 * block + 1) == 0))) {
        input.fail(
            "has lossy compression and several brightnesses, so what it selects is not clear: save the mask as a PNG");
    }
    return selected;
}

/// A palette may hold a picture or labels, and a mask must be the same either way.
void expect_indices_agree(const Input& input, const Decoded& colours, const Image& selected) {
    ReadOptions options = input.options();
    options.palette_indices = true;
    const Image indices = decode_file(input.with(options)).pixels;
    if (is_anywhere(where_visible(colours, channel(indices, 0) != 0) != selected)) {
        input.fail(
            "is ambiguous as a mask: in its palette, index 0 is not black or another index is, so its colours and its "
            "indices select different pixels. Ask for the indices (--palette-indices), or save it as grey or RGB");
    }
}

Image mask_of(const Input& input) {
    const Decoded file = decode_file(input);
    if (file.white_is_zero) {
        input.fail(
            "is ambiguous as a mask: it is a white-is-zero TIFF, as tifffile writes a bool array, so the pixels that "
            "are not zero are shown as black. Save it as uint8, with photometric=\"minisblack\", or as a PNG");
    }
    const Image& pixels = file.pixels;
    const int colours = pixels.channels() - (file.page.has_alpha ? 1 : 0);
    if (file.is_lossy) {
        return bright_part(input, where_visible(file, colours == 3 ? gray(pixels) : channel(pixels, 0)));
    }
    const Expr has_colour = ~all_channels(~is_set(pixels.view().channel(0, colours)));
    Image selected = eval(Stream::cpu(), where_visible(file, has_colour));
    if (file.from_palette) {
        expect_indices_agree(input, file, selected);
    }
    return selected;
}

}  // namespace
}  // namespace io

Image read_mask(const std::filesystem::path& path, const ReadOptions& options) {
    return io::naming_file(path, [&] { return io::mask_of(io::open_input(path, options)); });
}

}  // namespace pixfuse
