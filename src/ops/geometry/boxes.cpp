#include "ops/geometry/boxes.hpp"

#include "base/check.hpp"
#include "base/fail.hpp"
#include "graph/reduction.hpp"

namespace pixfuse::ops {
namespace {

using graph::Node;

const AnyView& table_of(std::string_view operation, std::string_view name, const Expr& table, Device device) {
    const graph::Source& source = graph::memory_operand(operation, name, table);
    const Node& node = *table.node();
    const DType dtype = node.form.dtype;
    if (dtype == DType::boolean || dtype == DType::s8 || dtype == DType::f16 || dtype == DType::bf16) {
        fail(operation, "{} must be u8, u16, s16, u32, s32, s64, f32 or f64, not {}", name, name_of(dtype));
    }
    if (node.device != device && node.device.is_cuda()) {
        fail(operation, "{} must be on the CPU or on the images' device, {}, not on {}", name, name_of(device),
             name_of(node.device));
    }
    return source.view;
}

ir::Numbers numbers_of(const AnyView& view, std::int64_t row, std::int64_t column) {
    return {static_cast<const char*>(view.data), row, column, size_of(view.dtype), is_float(view.dtype),
            is_signed_integer(view.dtype)};
}

}  // namespace

BoxLayout box_layout(std::string_view operation, const Expr& boxes) {
    const Shape& shape = graph::image_operand(operation, boxes).shape;
    if (shape.batch == 1 && shape.channels == 1 && shape.width == 4) {
        return BoxLayout::rows;
    }
    if (shape.batch != 1 || shape.channels != 4 || (shape.width != 1 && shape.height != 1)) {
        fail(operation, "boxes must be K x 4, but they are {}{}", describe(shape),
             shape.samples() == 4 ? ": one box is a table of one row" : "");
    }
    return shape.width == 1 ? BoxLayout::pixels_in_a_column : BoxLayout::pixels_in_a_row;
}

std::int64_t read_boxes(std::string_view operation, const Boxes& boxes, Device device, ir::BoxList& list) {
    const BoxLayout layout = box_layout(operation, boxes.corners);
    const AnyView& corners = table_of(operation, "boxes", boxes.corners, device);
    if (is_float(corners.dtype) && !boxes.format) {
        fail(operation, "float boxes need a box_format: xyxy, as most detectors give them, or xywh");
    }
    const bool in_a_row = layout == BoxLayout::pixels_in_a_row;
    const std::int64_t count = in_a_row ? corners.shape.width : corners.shape.height;
    list.corners = numbers_of(corners, in_a_row ? corners.strides.pixel : corners.strides.row,
                              layout == BoxLayout::rows ? corners.strides.pixel : corners.strides.channel);
    list.has_sizes = boxes.format != BoxFormat::xyxy;
    if (!boxes.image.has_value()) {
        return count;
    }
    const AnyView& image = table_of(operation, "box_image", boxes.image, device);
    if (is_float(image.dtype) || (image.shape != Shape{count, 1} && image.shape != Shape{1, count})) {
        fail(operation, "box_image must be {} integers, one for each box, but it is {} of {}", count,
             describe(image.shape), name_of(image.dtype));
    }
    if (image.device != corners.device) {
        fail(operation, "box_image must be on the boxes' device, {}, not on {}", name_of(corners.device),
             name_of(image.device));
    }
    if (list.frame_count == 0 && count != 0) {
        fail(operation, "there are {} boxes, but no images", count);
    }
    list.frames = numbers_of(image, image.shape.height == 1 ? image.strides.pixel : image.strides.row, 0);
    return count;
}

std::shared_ptr<const graph::Regions> regions_of(std::string_view operation, const Boxes& boxes, Device device,
                                                 std::int64_t batch) {
    if (!boxes.corners.has_value()) {
        if (boxes.image.has_value()) {
            fail(operation, "box_image was given without regions");
        }
        return nullptr;
    }
    auto regions = std::make_shared<graph::Regions>();
    regions->list.frame_count = static_cast<int>(batch);
    regions->count = static_cast<int>(read_boxes(operation, boxes, device, regions->list));
    regions->on_gpu = boxes.corners.node()->device.is_cuda();
    regions->items = regions->count * (boxes.image.has_value() ? 1 : batch);
    regions->tables = {boxes.corners, boxes.image};
    return regions;
}

}  // namespace pixfuse::ops
