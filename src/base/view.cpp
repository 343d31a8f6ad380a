#include "pixfuse/view.hpp"

#include <cstddef>

#include "base/check.hpp"
#include "base/fail.hpp"
#include "base/reindex.hpp"

namespace pixfuse {
namespace {

AnyView lay_out(const void* data, bool read_only, DType dtype, Shape shape, MemoryOptions options, bool planar) {
    check_shape("view", shape);
    const std::int64_t sample = size_of(dtype);
    const std::int64_t pixel = planar ? sample : sample * shape.channels;
    const std::int64_t row_bytes = pixel * shape.width;
    const std::int64_t pitch = options.pitch == 0 ? row_bytes : options.pitch;
    if (pitch < row_bytes) {
        fail("view", "the pitch is too small: it is {} bytes, and a row takes {}", pitch, row_bytes);
    }
    const std::int64_t planes = planar ? shape.channels : 1;
    std::int64_t total = 0;
    if (__builtin_mul_overflow(pitch, shape.height, &total) ||
        __builtin_mul_overflow(total, planes * (shape.batch + 1), &total)) {
        fail("view", "a pitch of {} bytes is too large for {}", pitch, describe(shape));
    }
    const std::int64_t plane = pitch * shape.height;
    const std::int64_t needed = shape.samples() == 0 ? 0 : plane * planes * shape.batch - (pitch - row_bytes);
    if (options.bytes >= 0 && options.bytes < needed) {
        fail("view", "the buffer is too small: it has {} bytes, and {} of {} needs {}", options.bytes, describe(shape),
             name_of(dtype), needed);
    }
    const Strides strides{pitch, pixel, planar ? plane : sample, plane * planes};
    const AnyView view{const_cast<void*>(data), dtype, shape, strides, options.device, read_only};
    check_view("view", view);
    return view;
}

/// Narrows one axis of a view, and returns its new length.
std::int64_t slice(std::string_view axis, AnyView& view, std::int64_t stride, std::int64_t length, std::int64_t first,
                   std::int64_t count) {
    if (first < 0 || count < 0 || count > length - first) {
        fail(axis, "cannot take {} from index {}: the image has {}", count, first, length);
    }
    if (view.data != nullptr) {
        view.data = static_cast<std::byte*>(view.data) + first * stride;
    }
    return count;
}

}  // namespace

AnyView AnyView::interleaved(void* data, DType dtype, Shape shape, MemoryOptions options) {
    return lay_out(data, false, dtype, shape, options, false);
}

AnyView AnyView::interleaved(const void* data, DType dtype, Shape shape, MemoryOptions options) {
    return lay_out(data, true, dtype, shape, options, false);
}

AnyView AnyView::planar(void* data, DType dtype, Shape shape, MemoryOptions options) {
    return lay_out(data, false, dtype, shape, options, true);
}

AnyView AnyView::planar(const void* data, DType dtype, Shape shape, MemoryOptions options) {
    return lay_out(data, true, dtype, shape, options, true);
}

AnyView AnyView::crop(Box box) const { return Reindex::crop(shape, box).apply(*this); }

AnyView AnyView::flip(Flip flip) const { return Reindex::flip(shape, flip).apply(*this); }

AnyView AnyView::transpose() const { return Reindex::transpose(shape).apply(*this); }

AnyView AnyView::channel(int first, int count) const {
    AnyView part = *this;
    part.shape.channels = static_cast<int>(slice("channel", part, strides.channel, shape.channels, first, count));
    check_shape("channel", part.shape);
    return part;
}

AnyView AnyView::item(std::int64_t first, std::int64_t count) const {
    AnyView part = *this;
    part.shape.batch = slice("item", part, strides.batch, shape.batch, first, count);
    return part;
}

void detail::check_typed_view(const AnyView& view, DType dtype, int channels, bool writes) {
    check_view("view", view);
    if (view.dtype != dtype || view.shape.channels != channels) {
        fail("view", "the view's type is {} with {} channels, but the image is {} with {}", name_of(dtype), channels,
             name_of(view.dtype), view.shape.channels);
    }
    if (writes && view.read_only) {
        fail("view", "the image is read-only, so the view's sample type must be const");
    }
}

}  // namespace pixfuse
