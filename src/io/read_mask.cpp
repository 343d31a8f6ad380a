// Which pixels a file selects when it is used as a mask.

#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/windows.hpp"
#include "read.hpp"

namespace pixfuse {
namespace io {
namespace {

/// Lossy coding leaves faint pixels beside every edge, so black is whatever is nearer to it than to the brightest. That
/// ringing stays within a block of 16 pixels, so a dim pixel further out was drawn, and would be lost.
Image bright_part(const std::filesystem::path& path, const Expr& grey) {
    constexpr int block = 16, faintest_drawn = 8;
    const Stream cpu = Stream::cpu();
    Image selected = eval(cpu, grey * 2 > norm(grey, Norm::inf));
    const Expr far_out = box_blur(selected, 2 * block + 1) == 0;
    if (std::ranges::max(eval(cpu, count_nonzero(grey >= faintest_drawn, {.mask = far_out})).values()) > 0) {
        throw FileError(
            fmt::format("[read] '{}' has lossy compression and several brightnesses, so what it selects is not clear: "
                        "save the mask as a PNG",
                        path.string()));
    }
    return selected;
}

/// Neither zero nor NaN.
Expr is_set(const Expr& sample) { return is_float(sample.dtype()) ? abs(sample) > 0 : sample != 0; }

}  // namespace
}  // namespace io

Image read_mask(const std::filesystem::path& path, const ReadOptions& options) {
    const io::Decoded file = io::decode_file(path, options);
    if (!file.mask_doubt.empty()) {
        throw FileError(fmt::format("[read] '{}' is ambiguous as a mask: {}", path.string(), file.mask_doubt));
    }
    const Image& pixels = file.pixels;
    const int colours = pixels.channels() - (file.page.has_alpha ? 1 : 0);
    const auto where_visible = [&](Expr x) {
        x = file.valid ? where(*file.valid, x, false) : x;
        return file.page.has_alpha ? where(io::is_set(channel(pixels, colours)), x, false) : x;
    };
    if (file.is_lossy) {
        return io::bright_part(path, where_visible(colours == 3 ? gray(pixels) : channel(pixels, 0)));
    }
    Expr selected = io::is_set(channel(pixels, 0));
    for (int i = 1; i < colours; ++i) {
        selected = selected | io::is_set(channel(pixels, i));
    }
    return eval(Stream::cpu(), where_visible(selected));
}

}  // namespace pixfuse
