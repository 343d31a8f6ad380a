#include "base/check.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "base/overlap.hpp"

namespace pixfuse {

std::string describe(const Shape& shape) {
    const std::string image = fmt::format("{} x {} x {}", shape.height, shape.width, shape.channels);
    return shape.batch == 1 ? image : fmt::format("a batch of {} of {}", shape.batch, image);
}

void check_shape(std::string_view operation, const Shape& shape) {
    if (shape.channels < 1 || shape.channels > max_channels) {
        fail(operation, "an image has 1 to {} channels, not {}", max_channels, shape.channels);
    }
    if (static_cast<std::uint64_t>(shape.height | shape.width | shape.batch) > max_side) {
        fail(operation, "the height, width and batch must be from 0 to 2^31 - 1, but the shape is {}", describe(shape));
    }
    std::int64_t samples = 0;
    if (__builtin_mul_overflow(shape.height * shape.width, shape.batch * shape.channels, &samples) ||
        samples > max_samples || shape.height * shape.width > max_samples) {
        fail(operation, "{} is past the limit of 2^46 samples", describe(shape));
    }
}

void check_view(std::string_view operation, const AnyView& view) {
    check_shape(operation, view.shape);
    if (view.dtype > DType::f64) {
        fail(operation, "the view's dtype, number {}, does not exist", static_cast<int>(view.dtype));
    }
    if (view.data == nullptr && view.shape.samples() != 0) {
        fail(operation, "the view of {} has a null pointer", describe(view.shape));
    }
    const Strides& by = view.strides;
    const auto address = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(view.data));
    if (((address | by.row | by.pixel | by.channel | by.batch) & (size_of(view.dtype) - 1)) != 0) {
        fail(operation,
             "{} samples must be aligned to {} bytes, but the pointer is {} and the strides are {} (row pitch), "
             "{} (pixel), {} (channel) and {} (batch)",
             name_of(view.dtype), size_of(view.dtype), view.data, by.row, by.pixel, by.channel, by.batch);
    }
    const auto reach = [](std::int64_t stride, std::int64_t length) {
        return std::abs(static_cast<double>(stride)) * static_cast<double>(length - 1);
    };
    const auto& [height, width, channels, batch] = view.shape;
    if (reach(by.row, height) + reach(by.pixel, width) + reach(by.channel, channels) + reach(by.batch, batch) >
        0x1p56) {
        fail(operation, "strides of {} (row), {} (pixel), {} (channel) and {} (batch) reach past any address space",
             by.row, by.pixel, by.channel, by.batch);
    }
}

void check_output(std::string_view operation, const AnyView& view) {
    check_view(operation, view);
    if (view.read_only) {
        fail(operation, "the output is read-only");
    }
    if (overlaps_itself(view)) {
        const Strides& by = view.strides;
        fail(operation,
             "the output overlaps itself: it is {}, with strides {} (row), {} (pixel), {} (channel) and {} (batch)",
             describe(view.shape), by.row, by.pixel, by.channel, by.batch);
    }
}

}  // namespace pixfuse
