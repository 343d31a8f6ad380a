#pragma once

// Image files. Link `pixfuse::io`, which needs libvips; the rest of pixfuse does not.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "pixfuse/file.hpp"
#include "pixfuse/image.hpp"

namespace pixfuse {

/// A file does not begin as any image that can be read does.
class NotAnImage : public FileError {
public:
    using FileError::FileError;
};

inline constexpr std::int64_t default_max_pixels = std::int64_t{1} << 30;

struct ReadOptions {
    /// A file with more pixels, over all the pages that are read, is refused from its header.
    std::int64_t max_pixels = default_max_pixels;
    /// One page or frame, counted from 0. By default all of them, as a batch; pages that differ in size are refused.
    std::optional<int> page{};
    /// A PNG, TIFF, GIF or BMP with a palette gives one channel of its indices, such as class labels, and not their
    /// colours. Other files read as usual.
    bool palette_indices = false;
    /// Told the bytes that the pixels need, before any is allocated; a TIFF's scratch may follow in a second call.
    /// It may block, which lets many threads read within one budget.
    std::function<void(std::int64_t bytes)> before_allocating{};
};

/// Reads a PNG, JPEG, TIFF, WebP, GIF, PNM, PFM or BMP file, whatever its name, into CPU memory.
///
/// The samples are the stored ones, in their own dtype, turned upright (EXIF) and with no colour management. The
/// channels are grey or RGB, then alpha if there is any; a TIFF may have up to 16. Palettes and CMYK become RGB, and
/// samples of fewer than 8 bits are scaled to u8. Channels that a TIFF stores as pages are joined. A truncated or
/// damaged file is refused.
Image read(const std::filesystem::path& path, const ReadOptions& options = {});

/// A file's pixels, and what the file declares about them.
struct ImageFile {
    Image pixels;
    /// One bool channel with the size and pages of `pixels`, which is true where a pixel holds data. It is absent if
    /// all do. A TIFF leaves pixels out by an internal mask or a no-data value. A pixel lacks data if any channel has
    /// that value; in u8, where the value is also part of ordinary colours, if all have.
    std::optional<Image> valid{};
    /// The same for each channel, only if some pixel lacks data in some channels and not in others.
    std::optional<Image> valid_samples{};
    /// The value of white: a PGM's or PPM's maximum, or the largest value of a TIFF's packed samples, such as 4095.
    std::optional<double> data_range{};
    /// Whether the last channel is alpha, and not a band such as near infrared or a microscope's second stain.
    bool has_alpha = false;
};

/// The same as `read`, with what the file declares.
ImageFile read_file(const std::filesystem::path& path, const ReadOptions& options = {});

/// Reads a file as one bool channel, which is true where the picture holds data, is visible, and is neither black nor
/// NaN. After lossy compression, whose edges ring, black is up to half the brightest grey; a file with a dimmer region
/// besides is refused. So is one whose stored values and shown colours would select different pixels: a white-is-zero
/// TIFF, or without `palette_indices`, a palette in which black is not just index 0.
Image read_mask(const std::filesystem::path& path, const ReadOptions& options = {});

struct WriteOptions {
    int quality = 95;  ///< Of a JPEG, from 1 to 100. The other formats are written without loss.
    /// The program to name in the file's software tag, in at most 255 printable ASCII characters. PFM has no such tag.
    std::string software{};
};

/// Writes pixels from any device, in the format that the extension names: .png, .jpg, .tif, .webp, .pgm, .ppm or .pfm.
///
/// A format that cannot hold their dtype, channels or batch is refused; TIFF holds the most. Bool is written as u8 0
/// and 255, and f16 and bf16 as f32. The file appears whole or not at all, and a failure leaves an earlier one as it
/// was. An image waits for the work that writes it; a view of GPU memory must be ready.
void write(const std::filesystem::path& path, const Image& image, const WriteOptions& options = {});
void write(const std::filesystem::path& path, const AnyView& view, const WriteOptions& options = {});

template <class T, int C>
void write(const std::filesystem::path& path, const View<T, C>& view, const WriteOptions& options = {}) {
    write(path, view.any(), options);
}

/// The bytes that `write` would put in a file of this name, such as "a.png".
std::string encode(const std::filesystem::path& name, const Image& image, const WriteOptions& options = {});

/// The software tag of a file, from where `write` puts it, without decoding the pixels. It is empty if the file has no
/// such tag, is damaged or is no image. Throws `FileError` if the file cannot be opened.
std::string read_software(const std::filesystem::path& path);

}  // namespace pixfuse
