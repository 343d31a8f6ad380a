#include "arrays/array.hpp"

#include <algorithm>
#include <string_view>

#include "pixfuse/error.hpp"

namespace pixfuse::python {
namespace {

enum Axis : std::uint8_t { n, h, w, c, k };

/// Calls `visit(position, axis)` for each axis that is present, outermost first.
template <class Visit>
void for_each_axis(Axes axes, Visit visit) {
    const bool image = axes.kind == Axes::Kind::image;
    const bool channels_last = image && axes.order != AxisOrder::channels_first;
    int position = 0;
    const auto add = [&](bool present, Axis axis) {
        if (present) {
            visit(position++, axis);
        }
    };
    add(axes.batch, n);
    add(axes.regions, k);
    add(axes.channels && !channels_last, c);
    add(image, h);
    add((image && !axes.one_column) || axes.kind == Axes::Kind::histogram, w);
    add(axes.channels && channels_last, c);
}

void check_channels(const Array& array, AxisOrder order, Argument argument) {
    constexpr int usual_channels = 4;
    const std::int64_t first = array.shape[array.rank - 3];
    const std::int64_t last = array.shape[array.rank - 1];
    const std::string_view batch = array.rank == 4 ? "N" : "";
    if (order == AxisOrder::unstated && first >= 1 && first <= usual_channels && last > usual_channels) {
        argument.bad_value(
            R"(has shape {0}, which looks channels-first; pass layout="{1}CHW", or "{1}HWC" if it is not)",
            show(array.shape_tuple()), batch);
    }
    // Small images with their width last, such as 1797 digits of 8 x 8, would otherwise pass for channels.
    if (order == AxisOrder::unstated && last > usual_channels && last <= max_channels &&
        array.shape[array.rank - 2] <= max_channels) {
        argument.bad_value(R"(has shape {}, whose last axis could be the width or the channels; pass layout={})",
                           show(array.shape_tuple()),
                           array.rank == 4 ? R"("NCHW" or "NHWC")" : R"("NHW", "CHW" or "HWC")");
    }
    const std::int64_t channels = order == AxisOrder::channels_first ? first : last;
    if (channels < 1 || channels > max_channels) {
        argument.bad_value(R"(has shape {}, so {} channels, but needs 1 to {}; name its axes with layout= ("HWC", )"
                           R"("CHW", "NHW", "NHWC" or "NCHW"))",
                           show(array.shape_tuple()), channels, max_channels);
    }
}

}  // namespace

std::int64_t Array::make_contiguous() {
    std::int64_t step = size_of(dtype);
    bool empty = false;
    for (int axis = rank - 1; axis >= 0; --axis) {
        strides[axis] = step;
        empty = empty || shape[axis] == 0;
        if (__builtin_mul_overflow(step, std::max<std::int64_t>(shape[axis], 1), &step)) {
            throw OutOfMemory(fmt::format("an array of shape {} is too large to address", show(shape_tuple())));
        }
    }
    return empty ? 0 : step;
}

nb::tuple Array::shape_tuple() const { return tuple_of(shape, rank); }

nb::tuple tuple_of(const Extents& values, int count, std::int64_t unit) {
    auto tuple = nb::steal<nb::tuple>(checked(PyTuple_New(count)).release());
    for (int index = 0; index < count; ++index) {
        PyTuple_SET_ITEM(tuple.ptr(), index, nb::int_(values[index] / unit).release().ptr());
    }
    return tuple;
}

Layout read_layout(nb::handle name, const char* operation) {
    if (name.is_none()) {
        return {};
    }
    const std::string_view text = nb::isinstance<nb::str>(name) ? nb::borrow<nb::str>(name).c_str() : "";
    const int rank = static_cast<int>(text.size());
    if (text == "HW" || text == "HWC" || text == "NHWC") {
        return {AxisOrder::channels_last, rank};
    }
    if (text == "CHW" || text == "NCHW") {
        return {AxisOrder::channels_first, rank};
    }
    if (text == "NHW") {
        return {AxisOrder::no_channels, rank};
    }
    Argument{operation, "layout"}.bad_value(R"(is {}; use "HW", "HWC", "CHW", "NHW", "NHWC" or "NCHW")", show(name));
}

Axes axes_of(const Array& array, Layout layout, Argument argument) {
    if (array.rank > layout.rank) {
        argument.bad_value("has shape {}, but the layout names only {} axes", show(array.shape_tuple()), layout.rank);
    }
    if (array.rank < 2) {
        if (array.rank == 1 && (array.shape[0] < 1 || array.shape[0] > max_channels)) {
            argument.bad_value("has shape {}, but an image is (H, W), (H, W, C) or (N, H, W, C); x[None] is one row",
                               show(array.shape_tuple()));
        }
        return {Axes::Kind::statistic, layout.order, false, array.rank == 1};
    }
    const bool stack = array.rank == 3 && layout.order == AxisOrder::no_channels;
    const Axes axes{Axes::Kind::image, layout.order, stack || array.rank == 4, !stack && array.rank > 2};
    if (axes.channels) {
        check_channels(array, layout.order, argument);
    }
    return axes;
}

Array shaped(Axes axes, const Shape& shape) {
    const std::array<std::int64_t, 5> extents{axes.regions ? axes.image_count : shape.batch, shape.height, shape.width,
                                              shape.channels, axes.region_count};
    Array array;
    for_each_axis(axes, [&](int position, Axis axis) {
        array.shape[position] = extents[axis];
        array.rank = position + 1;
    });
    return array;
}

AnyView view_of(const Array& array, Axes axes) {
    std::array<std::int64_t, 5> extents{1, 1, 1, 1, 1};
    std::array<std::int64_t, 5> strides{};
    for_each_axis(axes, [&](int position, Axis axis) {
        extents[axis] = array.shape[position];
        strides[axis] = array.strides[position];
    });
    if (extents[k] != 1) {
        if (extents[n] > 1 && extents[k] > 1 && strides[n] != strides[k] * extents[k]) {
            throw InvalidArgument(
                "[out] the batch and region axes must follow each other in memory; pass a contiguous array");
        }
        strides[n] = strides[k];
        extents[n] *= extents[k];
    }
    // Frameworks give any stride to an axis of length 1. Dense strides keep the plan's access pattern the same.
    std::int64_t packed = size_of(array.dtype);
    for (const Axis axis : {c, w, h, n}) {
        if (extents[axis] == 1) {
            strides[axis] = packed;
        }
        packed = strides[axis] * extents[axis];
    }
    return {.data = array.data,
            .dtype = array.dtype,
            .shape = {extents[h], extents[w], static_cast<int>(extents[c]), extents[n]},
            .strides = {strides[h], strides[w], strides[c], strides[n]},
            .device = array.device,
            .read_only = array.read_only};
}

}  // namespace pixfuse::python
