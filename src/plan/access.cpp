#include "plan/access.hpp"

#include <bit>
#include <cstdlib>

namespace pixfuse::plan {

ir::Plane plane_of(const AnyView& view) {
    const Shape& shape = view.shape;
    const std::int64_t sample = size_of(view.dtype);
    Strides by = view.strides;
    // An empty view's strides are often zeros, and it has no sample to repeat.
    const bool empty = shape.samples() == 0;
    if (shape.channels == 1 || empty) {
        by.channel = sample;
    }
    if (shape.width == 1 || empty) {
        by.pixel = std::abs(by.channel) == sample ? sample * shape.channels : sample;
    }
    if (shape.height == 1 || empty) {
        by.row = by.pixel * shape.width;
    }
    if (shape.batch == 1) {
        by.batch = 0;
    }
    return {static_cast<std::byte*>(view.data), by};
}

ir::Access access_of(const ir::Plane& plane, DType dtype, const Shape& shape) {
    const int shift = std::countr_zero(static_cast<unsigned>(size_of(dtype)));
    const std::int64_t horizontal = plane.strides.pixel >> shift;
    const std::int64_t vertical = plane.strides.row >> shift;
    const std::int64_t channel = plane.strides.channel >> shift;
    const auto near = [](std::int64_t step) { return step != 0 && std::abs(step) <= max_channels; };

    ir::Access access{.dtype = dtype, .channels = shape.channels};
    if (horizontal == 0 && vertical == 0) {
        access.pattern = ir::Pattern::uniform;
    } else if (near(horizontal) || (near(vertical) && shape.height > 1)) {
        access.pattern = near(horizontal) ? ir::Pattern::row : ir::Pattern::column;
        access.step = static_cast<int>(near(horizontal) ? horizontal : vertical);
        const bool interleaved = std::abs(channel) * (shape.channels - 1) < std::abs(access.step);
        access.channel_step = interleaved ? static_cast<int>(channel) : 0;
    }
    return access;
}

ir::Plane plane_of(const graph::Source& source, graph::Extent extent) {
    ir::Plane plane = plane_of(source.view);
    if (extent == graph::Extent::statistic) {
        plane.strides.pixel = plane.strides.row = 0;
    }
    return plane;
}

ir::Access access_of(const ir::Plane& plane, const graph::Source& source) {
    if (source.sampling.packing == ir::Packing::coordinate) {
        const Strides& by = plane.strides;
        return {.dtype = source.view.dtype,
                .step = by.pixel == 1 && by.row == 0 ? 1 : 0,
                .channel_step = by.pixel == 0 ? 1 : 0,
                .sampling = source.sampling};
    }
    if (source.sampling.packing != ir::Packing::none) {
        return {.dtype = DType::u16, .sampling = source.sampling};
    }
    ir::Access access = access_of(plane, loaded_as(source.view.dtype), source.view.shape);
    if (!source.sampling.plain()) {
        if (access.pattern != ir::Pattern::row) {
            access.step = access.channel_step = 0;
        }
        access.stored_transposed = access.pattern == ir::Pattern::column;
        access.pattern = ir::Pattern::general;
        access.sampling = source.sampling;
    }
    return access;
}

ir::Access packed_access(DType dtype, int channels) { return {dtype, channels, ir::Pattern::row, channels, 1}; }

}  // namespace pixfuse::plan
