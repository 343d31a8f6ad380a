#include "graph/reduction.hpp"

#include "base/check.hpp"
#include "base/fail.hpp"
#include "graph/pointwise.hpp"

namespace pixfuse::graph {
namespace {

using ir::AccumulatorKind;
using ir::Field;

std::unique_ptr<Node> make(std::string_view operation, const Total& total, const Expr& x, const Expr& mask) {
    const Node& input = image_operand(operation, x);
    auto node = combine(operation, Kind::reduction, {&x, &mask});
    const bool counts =
        total.kind == AccumulatorKind::sum && total.grouping < Grouping::bin && input.form.dtype == DType::boolean;
    node->form.operand_dtype = counts               ? DType::boolean
                               : input.is_integer() ? narrowest(input.range)
                                                    : float_type({&input});
    node->form.accumulator = total.kind;
    node->form.grouping = total.grouping;
    node->form.field = total.field;
    node->form.index = total.pooled ? 1 : 0;
    if (total.regions) {
        node->shape.batch = total.regions->items;
        node->payload = total.regions;
        check_shape(operation, {1, 1, 1, node->shape.batch});
    }
    return node;
}

}  // namespace

const Node& image_operand(std::string_view operation, const Expr& x) {
    const Node& node = operand(operation, x);
    if (node.form.extent != Extent::pixels) {
        fail(operation, "it needs an image, not a {}", node.form.extent == Extent::number ? "number" : "statistic");
    }
    return node;
}

const Source& memory_operand(std::string_view operation, std::string_view name, const Expr& x) {
    const auto* source = std::get_if<Source>(&image_operand(operation, x).payload);
    if (source == nullptr || !source->sampling.plain()) {
        fail(operation, "{} must be an image or a view, not an expression: evaluate it first", name);
    }
    return *source;
}

void check_mask(std::string_view operation, const Expr& x, const Expr& mask) {
    const Shape& shape = image_operand(operation, x).shape;
    if (!mask.has_value()) {
        return;
    }
    const Node& node = operand(operation, mask);
    if (node.shape.channels != 1) {
        fail(operation, "the mask must have 1 channel, but it has {} channels", node.shape.channels);
    }
    if (node.form.extent == Extent::pixels && (node.shape.height != shape.height || node.shape.width != shape.width)) {
        fail(operation, "the mask's size must be the image's, but the mask is {} and the image {}",
             describe(node.shape), describe(shape));
    }
}

Expr total(std::string_view operation, const Total& total, const Expr& x, const Expr& mask) {
    auto node = make(operation, total, x, mask);
    Form& form = node->form;
    const bool extreme = total.kind >= AccumulatorKind::min && total.kind <= AccumulatorKind::first_max;
    if (total.field == Field::value && extreme) {
        form.dtype = form.operand_dtype;
        node->range = range_of(form.dtype);
    } else if (total.field == Field::x || total.field == Field::y) {
        form.dtype = DType::s64;
        node->range = {-1, max_samples};
    } else if (total.field == Field::integer) {
        form.dtype = DType::s64;
        node->range = form.operand_dtype == DType::boolean ? Range{0, max_samples} : range_of(DType::s64);
    } else {
        form.dtype = DType::f64;
    }
    form.extent = total.grouping == Grouping::image ? Extent::statistic : Extent::pixels;
    Shape& shape = node->shape;
    shape.height = total.grouping == Grouping::row ? shape.height : 1;
    shape.width = total.grouping == Grouping::column ? shape.width : 1;
    shape.channels = total.pooled ? 1 : shape.channels;
    return finish(operation, std::move(node));
}

Expr histogram(const Expr& bin, const Expr& mask, int bins, std::shared_ptr<const Regions> regions) {
    auto node = make("histogram", {.grouping = Grouping::bin, .regions = std::move(regions)}, bin, mask);
    node->form.dtype = DType::s64;
    node->range = {0, max_samples};
    node->shape.height = 1;
    node->shape.width = bins;
    check_shape("histogram", node->shape);
    return finish("histogram", std::move(node));
}

Expr integral(std::string_view operation, const Expr& x, DType dtype) {
    auto node = make(operation, {.grouping = Grouping::prefix}, x, {});
    node->form.dtype = dtype;
    node->range = range_of(dtype);
    node->declared = true;
    ++node->shape.height;
    ++node->shape.width;
    check_shape(operation, node->shape);
    return finish(operation, std::move(node));
}

}  // namespace pixfuse::graph
