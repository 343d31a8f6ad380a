// Checks that the extension's format can hold the pixels, and replaces the file atomically.

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "codecs/software.hpp"
#include "codecs/vips.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace io {
namespace {

namespace fs = std::filesystem;

using Encoder = std::function<void(const Image&, const WriteOptions&, const AppendBytes&)>;

struct OutputFormat {
    std::vector<std::string_view> extensions;
    std::vector<DType> dtypes;
    std::vector<int> channels;  ///< Empty for any number.
    std::int64_t longest_side;
    bool has_pages;
    Encoder encode;
};

/// Runs one of libvips's savers, and adds the software tag if there is one. A "{}" in `settings` takes the quality.
Encoder with_vips(const char* saver, const char* settings, AddSoftware* add_software) {
    return [=](const Image& image, const WriteOptions& options, const AppendBytes& append) {
        const auto tag = [&](std::string_view file) { add_software(file, image.shape(), options.software, append); };
        vips_encode(image, saver, fmt::format(fmt::runtime(settings), options.quality),
                    options.software.empty() ? append : tag);
    };
}

const OutputFormat& format_for(const fs::path& path) {
    using enum DType;
    static const Encoder encode_png = with_vips("pngsave_buffer", "strip,filter=up,compression=3", add_png_software);
    static const Encoder encode_jpeg = with_vips("jpegsave_buffer", "strip,Q={}", add_jpeg_software);
    static const Encoder encode_webp = with_vips("webpsave_buffer", "strip,lossless", add_webp_software);
    // WebP is given no alpha, since its encoder changes the colour of what is transparent.
    static const OutputFormat formats[] = {
        {{".png"}, {u8, u16}, {1, 2, 3, 4}, 1'000'000, false, encode_png},
        {{".jpg", ".jpeg"}, {u8}, {1, 3}, 65500, false, encode_jpeg},
        {{".tif", ".tiff"}, {u8, s8, u16, s16, u32, s32, f32, f64}, {}, INT32_MAX, true, encode_tiff},
        {{".webp"}, {u8}, {3}, 16383, false, encode_webp},
        {{".pgm"}, {u8, u16}, {1}, INT32_MAX, false, encode_pnm},
        {{".ppm"}, {u8, u16}, {3}, INT32_MAX, false, encode_pnm},
        {{".pfm"}, {f32}, {1, 3}, INT32_MAX, false, encode_pnm},
    };
    std::string extension = path.extension().string();
    std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
    for (const OutputFormat& format : formats) {
        if (std::ranges::count(format.extensions, extension) != 0) {
            return format;
        }
    }
    throw InvalidArgument(
        fmt::format("[write] '{}' needs an extension that names a format: .png, .jpg, .tif, .webp, .pgm, .ppm or .pfm",
                    path.string()));
}

DType stored_dtype(DType dtype) {
    if (dtype == DType::f16 || dtype == DType::bf16) {
        return DType::f32;
    }
    return dtype == DType::boolean ? DType::u8 : dtype;
}

/// Why `format` cannot hold `pixels`; empty if it can.
std::string objection(const OutputFormat& format, const AnyView& pixels, const WriteOptions& options) {
    const Shape& shape = pixels.shape;
    if (std::ranges::count(format.dtypes, stored_dtype(pixels.dtype)) == 0) {
        std::vector<std::string_view> names(format.dtypes.size());
        std::ranges::transform(format.dtypes, names.begin(), [](DType dtype) { return name_of(dtype); });
        return fmt::format("cannot hold {} samples, only {}: cast them{}", name_of(pixels.dtype),
                           fmt::join(names, ", "), format.has_pages ? "" : ", or write a .tif");
    }
    if (!format.channels.empty() && std::ranges::count(format.channels, shape.channels) == 0) {
        return fmt::format("cannot hold {} channel(s), only {}: write a .tif", shape.channels,
                           fmt::join(format.channels, ", "));
    }
    if (shape.batch > 1 && !format.has_pages) {
        return fmt::format("cannot hold a batch of {}: write one image, or a .tif", shape.batch);
    }
    if (shape.samples() <= 0 || std::max(shape.width, shape.height * shape.batch) > format.longest_side) {
        return fmt::format("cannot hold {} x {} pixels: its sides are from 1 to {}", shape.width,
                           shape.height * shape.batch, format.longest_side);
    }
    if (options.quality < 1 || options.quality > 100) {
        return fmt::format("needs a quality from 1 to 100, not {}", options.quality);
    }
    if (options.software.size() > 255 ||
        std::ranges::any_of(options.software, [](char c) { return c < ' ' || c > '~'; })) {
        return "needs a software tag of at most 255 printable ASCII characters";
    }
    return {};
}

/// The pixels on the CPU, interleaved without padding, in the dtype that is stored. They may be borrowed.
Image as_stored(const AnyView& pixels, const Stream& stream) {
    const Stream cpu = Stream::cpu();
    const bool is_ready = !pixels.device.is_cuda() &&
                          pixels.strides == AnyView::interleaved(pixels.data, pixels.dtype, pixels.shape).strides;
    const Image host = is_ready ? Image(pixels, nullptr) : Image(cpu, pixels.shape, pixels.dtype);
    if (!is_ready) {
        copy(stream, host, pixels);
    }
    if (pixels.dtype == DType::boolean) {
        return eval(cpu, cast(where(host, 255, 0), DType::u8));
    }
    return stored_dtype(pixels.dtype) == pixels.dtype ? host : eval(cpu, cast(host, stored_dtype(pixels.dtype)));
}

using Producer = std::function<void(const AppendBytes&)>;

/// Checks and fetches the pixels, and gives the function that encodes them, which borrows the arguments.
Producer encoder_of(const fs::path& path, const AnyView& pixels, const Stream& stream, const WriteOptions& options) {
    const OutputFormat& format = format_for(path);
    if (const std::string reason = objection(format, pixels, options); !reason.empty()) {
        throw InvalidArgument(fmt::format("[write] '{}' {}", path.string(), reason));
    }
    return [&, stored = as_stored(pixels, stream)](const AppendBytes& append) {
        try {
            format.encode(stored, options, append);
        } catch (const EncoderError& error) {
            throw FileError(fmt::format("[write] '{}' cannot be written: {}", path.string(), error.what()));
        }
    };
}

Producer encoder_of(const fs::path& path, const Image& image, const WriteOptions& options) {
    const Stream stream = image.device().is_cuda() ? image.stream() : Stream::cpu();
    return encoder_of(path, image.view(stream), stream, options);
}

}  // namespace
}  // namespace io

void write(const std::filesystem::path& path, const Image& image, const WriteOptions& options) {
    replace_file_in_parts(path, io::encoder_of(path, image, options));
}

void write(const std::filesystem::path& path, const AnyView& view, const WriteOptions& options) {
    const Stream stream = view.device.is_cuda() ? Stream::cuda(view.device.index) : Stream::cpu();
    replace_file_in_parts(path, io::encoder_of(path, view, stream, options));
}

std::string encode(const std::filesystem::path& name, const Image& image, const WriteOptions& options) {
    std::string bytes;
    io::encoder_of(name, image, options)([&](std::string_view part) { bytes += part; });
    return bytes;
}

}  // namespace pixfuse
