#include "ops/geometry/resize.hpp"

#include <cmath>

#include "base/check.hpp"
#include "base/fail.hpp"
#include "graph/list.hpp"
#include "graph/neighbourhood.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"

namespace pixfuse::ops {
namespace {

using graph::Node;
using ir::Arithmetic;
using ir::Rule;

Rule rule_of(std::string_view operation, const ResizeOptions& options) {
    static constexpr std::array filters{"nearest", "box", "bilinear", "bicubic", "lanczos", "area"};
    struct Library {
        const char* name;
        const char* has;
        std::array<std::optional<Rule>, filters.size()> rules;
    };
    static constexpr std::array<Library, 3> libraries{{
        {"pillow",
         "nearest, box, bilinear, bicubic and lanczos",
         {Rule::pillow_nearest, Rule::box, Rule::triangle, Rule::cubic, Rule::lanczos, {}}},
        {"opencv",
         "nearest, bilinear and area",
         {Rule::opencv_nearest, {}, Rule::opencv_linear, {}, {}, Rule::opencv_area}},
        {"torch",
         "nearest, bilinear and bicubic",
         {Rule::torch_nearest, {}, Rule::torch_linear, Rule::torch_cubic, {}, {}}},
    }};
    const auto filter = static_cast<std::size_t>(options.filter);
    const bool is_pinned_pillow = options.like == Like::pillow12 || options.like == Like::pillow13;
    const auto like = static_cast<std::size_t>(is_pinned_pillow ? Like::pillow : options.like);
    if (filter >= filters.size() || like >= libraries.size()) {
        fail(operation, "the filter or the library to be like is unknown: they are numbers {} and {}", filter, like);
    }
    const Library& library = libraries.at(like);
    const std::optional<Rule> rule = library.rules.at(filter);
    if (!rule) {
        fail(operation, "like={} has no {} filter, only {}", library.name, filters.at(filter), library.has);
    }
    if (!options.antialias) {
        return *rule;
    }
    if (rule != Rule::torch_linear && rule != Rule::torch_cubic) {
        fail(operation, "antialias is an option of torch's bilinear and bicubic, not of like={} with the {} filter",
             library.name, filters.at(filter));
    }
    return rule == Rule::torch_linear ? Rule::triangle : Rule::cubic;
}

Arithmetic arithmetic_of(Rule rule, Like like, DType dtype) {
    if (ir::fixed_taps(rule) == 1) {
        return Arithmetic::copy;
    }
    if (dtype != DType::u8 || like == Like::torch) {
        return Arithmetic::real;
    }
    return like != Like::opencv        ? Arithmetic::pillow_bytes
           : rule == Rule::opencv_area ? Arithmetic::area_bytes
                                       : Arithmetic::opencv_bytes;
}

std::uint64_t pad_bits(double pad, DType dtype) {
    return dtype == DType::f32   ? std::bit_cast<std::uint32_t>(static_cast<float>(pad))
           : dtype == DType::f64 ? std::bit_cast<std::uint64_t>(pad)
                                 : static_cast<std::uint8_t>(std::nearbyint(pad));
}

}  // namespace

const Node& resizable(std::string_view operation, const Expr& x) {
    const Node& node = graph::image_operand(operation, x);
    if (node.shape.height == 0 || node.shape.width == 0) {
        fail(operation, "the image is empty, {}, so there is nothing to resize", describe(node.shape));
    }
    return node;
}

void check_size(std::string_view operation, std::string_view name, Size size) {
    if (std::min(size.height, size.width) < 1 || std::max(size.height, size.width) > max_side) {
        fail(operation, "each side of {} must be from 1 to {}, but it is {} x {}", name, max_side, size.height,
             size.width);
    }
}

Expr resized(std::string_view operation, const Expr& x, const Resizing& how) {
    const Node& node = resizable(operation, x);
    const Rule rule = rule_of(operation, how.options);
    const Arithmetic arithmetic = arithmetic_of(rule, how.options.like, node.form.dtype);
    const DType real = graph::float_type({&node});
    // Padding is a number, which only these dtypes take.
    const bool keeps_bits = arithmetic == Arithmetic::copy && (how.pad == 0 || node.form.dtype == DType::u8);
    const bool in_floats = arithmetic == Arithmetic::real || (arithmetic == Arithmetic::copy && !keeps_bits);
    const DType dtype = in_floats ? real : node.form.dtype;

    std::int64_t items = how.list.empty() ? node.shape.batch : std::ssize(how.list);
    std::optional<ir::Regions> boxes;
    if (how.boxes.corners.has_value()) {
        boxes.emplace().list.frame_count = static_cast<int>(items);
        items = read_boxes(operation, how.boxes, node.device, boxes->list);
        if (!how.boxes.image.has_value() && boxes->list.frame_count != 1 && items != 0) {
            fail(operation, "there are {} images, so box_image must say which one each box is of",
                 boxes->list.frame_count);
        }
        boxes->count = static_cast<int>(items);
        boxes->on_gpu = how.boxes.corners.node()->device.is_cuda();
    } else if (how.boxes.image.has_value()) {
        fail(operation, "box_image was given without boxes");
    }

    ir::ResizeSpec spec{
        {rule, arithmetic, boxes.has_value(), !how.list.empty()}, how.fitting, pad_bits(how.pad, dtype)};
    spec.quirks.halves_round_up = node.shape.channels != 2 && node.shape.channels <= 4;
    spec.quirks.f32_centres = how.options.antialias;
    if (arithmetic == Arithmetic::pillow_bytes) {
        spec.quirks.order = how.options.like == Like::pillow12 ? ir::Order::pillow12 : ir::Order::pillow13;
    }
    spec.boxes = boxes;
    for (const Expr& image : how.list) {
        const Shape& shape = image.node()->shape;
        spec.frames.push_back({static_cast<int>(shape.height), static_cast<int>(shape.width)});
    }
    graph::NeighbourhoodResult result{.operand_dtype = arithmetic == Arithmetic::area_bytes ? DType::f32 : dtype,
                                      .dtype = dtype,
                                      .range = graph::range_of(dtype),
                                      .batch = items,
                                      .height = how.fitting.height,
                                      .width = how.fitting.width};
    if (boxes && how.boxes.corners.node()->device == node.device) {
        result.also_reads = {how.boxes.corners, how.boxes.image};
    } else if (boxes) {
        spec.box_owner = std::make_shared<Boxes>(how.boxes);
    }
    return graph::resize(operation, std::move(spec), how.list.empty() ? x : graph::listed(operation, how.list), result);
}

}  // namespace pixfuse::ops

namespace pixfuse {

Expr resize(const Expr& x, Size size, const ResizeOptions& options) {
    const Shape& shape = ops::resizable("resize", x).shape;
    ops::check_size("resize", "the size", size);
    ops::Resizing how{{.height = static_cast<int>(size.height), .width = static_cast<int>(size.width)}, options};
    // OpenCV halves with its area filter, which is its bilinear but for how these channel counts round ties.
    const bool halves = shape.height == 2 * size.height && shape.width == 2 * size.width;
    if (halves && (shape.channels == 2 || shape.channels > 4) && x.dtype() == DType::u8 &&
        options.like == Like::opencv && options.filter == Filter::bilinear) {
        how.options.filter = Filter::area;
    }
    return graph::cast("resize", ops::resized("resize", x, how), x.dtype());
}

}  // namespace pixfuse
