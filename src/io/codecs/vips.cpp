#include "codecs/vips.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace pixfuse::io {
namespace {

void start_vips() {
    static const bool started = VIPS_INIT("pixfuse") == 0;
    if (!started) {
        throw Error(fmt::format("[io] libvips cannot start: {}", vips_error_buffer()));
    }
}

/// libvips has one log for all threads, which also keeps complaints from calls that succeeded. Its lines may therefore
/// be about any file, so they are dropped, and the caller says what failed.
bool failed(bool condition) {
    if (condition) {
        vips_error_clear();
    }
    return condition;
}

// Operations are built directly, since `vips_call` would cache them, and with them pointers into our memory.
struct OperationUnref {
    void operator()(VipsObject* operation) const {
        vips_object_unref_outputs(operation);
        g_object_unref(operation);
    }
};
using Operation = std::unique_ptr<VipsObject, OperationUnref>;

/// Whether this build of libvips has an operation. Each format is optional.
bool has(const char* name) { return vips_type_find("VipsOperation", name) != 0; }

/// Null if it fails.
Operation run(const char* name, const char* argument, void* value, const std::string& options) {
    Operation operation(reinterpret_cast<VipsObject*>(vips_operation_new(name)));
    g_object_set(operation.get(), argument, value, nullptr);
    if (failed(vips_object_set_from_string(operation.get(), options.c_str()) != 0 ||
               vips_object_build(operation.get()) != 0)) {
        return nullptr;
    }
    return operation;
}

// Savers convert to what they take for the image's colour space, so it must be one that leaves the samples alone.
VipsInterpretation interpretation_of(const Image& image) {
    const bool deep = image.dtype() == DType::u16;
    if (image.channels() == 3 || image.channels() == 4) {
        return deep ? VIPS_INTERPRETATION_RGB16 : VIPS_INTERPRETATION_sRGB;
    }
    return deep ? VIPS_INTERPRETATION_GREY16 : VIPS_INTERPRETATION_B_W;
}

}  // namespace

VipsLoader::VipsLoader(const Input& input, std::string_view file, const char* loader, const std::string& options)
    : input_(input) {
    start_vips();
    if (!has(loader)) {
        input.fail("cannot be read: this build of libvips has no {}", loader);
    }
    const VipsPtr<VipsSource> source(vips_source_new_from_memory(file.data(), file.size()));
    const Operation operation =
        run(loader, "source", source.get(), "access=sequential,fail_on=error" + (options.empty() ? "" : "," + options));
    if (operation == nullptr) {
        input.fail("is damaged or not supported: libvips's {} refuses its header", loader);
    }
    VipsImage* image = nullptr;
    g_object_get(operation.get(), "out", &image, nullptr);
    image_.reset(image);
}

Page VipsLoader::page() const {
    VipsImage* image = image_.get();
    const VipsBandFormat format = vips_image_get_format(image);
    if ((format != VIPS_FORMAT_UCHAR && format != VIPS_FORMAT_USHORT) ||
        vips_image_get_coding(image) != VIPS_CODING_NONE) {
        input_.fail("has samples of a kind that is not supported");
    }
    const int channels = vips_image_get_bands(image);
    return {.shape = {vips_image_get_page_height(image), vips_image_get_width(image), channels},
            .dtype = format == VIPS_FORMAT_UCHAR ? DType::u8 : DType::u16,
            .orientation = vips_image_get_orientation(image),
            .has_alpha = channels % 2 == 0};
}

int VipsLoader::pages_in_file() const {
    // `vips_image_get_n_pages` answers 1 for 10,000 or more.
    int count = 1;
    if (vips_image_get_typeof(image_.get(), VIPS_META_N_PAGES) != 0) {
        vips_image_get_int(image_.get(), VIPS_META_N_PAGES, &count);
    }
    return count;
}

void VipsLoader::decode_into(const AnyView& pixels) const {
    VipsImage* image = image_.get();
    const std::size_t row_bytes = pixels.strides.row, step = pixels.shape.channels == 1 ? image->Bands : 1;
    if (image->Ysize != pixels.shape.height * pixels.shape.batch || VIPS_IMAGE_SIZEOF_LINE(image) != row_bytes * step) {
        input_.fail_damaged("its pages are not of the size that it states");
    }
    constexpr int strip_height = 16;
    const VipsPtr<VipsRegion> region(vips_region_new(image));
    for (int top = 0; top < image->Ysize; top += strip_height) {
        const VipsRect strip{0, top, image->Xsize, std::min(strip_height, image->Ysize - top)};
        if (failed(region == nullptr || vips_region_prepare(region.get(), &strip) != 0)) {
            input_.fail_damaged("its pixels cannot be decoded");
        }
        for (int y = top; y < top + strip.height; ++y) {
            const VipsPel* from = VIPS_REGION_ADDR(region.get(), 0, y);
            std::uint8_t* to = row_of(pixels, y);
            if (step == 1) {
                std::memcpy(to, from, row_bytes);
            } else {
                std::generate_n(to, row_bytes, [&] { return *std::exchange(from, from + step); });
            }
        }
    }
}

void vips_encode(const Image& image, const char* saver, const std::string& options, const AppendBytes& use) {
    static const pid_t owner_of_threads = getpid();
    if (getpid() != owner_of_threads) {
        throw EncoderError("libvips's threads stayed in the parent process, which wrote a file before it forked");
    }
    start_vips();
    if (!has(saver)) {
        throw EncoderError(fmt::format("this build of libvips has no {}", saver));
    }
    const VipsBandFormat format = image.dtype() == DType::u8 ? VIPS_FORMAT_UCHAR : VIPS_FORMAT_USHORT;
    const VipsPtr<VipsImage> pixels(vips_image_new_from_memory(
        image.view().data, image.shape().samples() * size_of(image.dtype()), static_cast<int>(image.width()),
        static_cast<int>(image.height()), image.channels(), format));
    if (failed(pixels == nullptr)) {
        throw EncoderError("libvips refuses an image of this size");
    }
    pixels->Type = interpretation_of(image);
    const Operation operation = run(saver, "in", pixels.get(), options);
    if (operation == nullptr) {
        throw EncoderError(fmt::format("libvips's {} failed", saver));
    }
    VipsArea* buffer = nullptr;
    g_object_get(operation.get(), "buffer", &buffer, nullptr);
    const std::shared_ptr<VipsArea> owner(buffer, vips_area_unref);
    use({static_cast<const char*>(buffer->data), buffer->length});
}

}  // namespace pixfuse::io
