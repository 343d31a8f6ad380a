#include "graph/neighbourhood.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "graph/reduction.hpp"

namespace pixfuse::graph {
namespace {

/// `reach` is the spec's own, if it is centred on each pixel.
template <class Spec>
Expr make(std::string_view operation, Kind kind, Spec spec, const Expr& x, const NeighbourhoodResult& result,
          int reach = 0) {
    const Node& input = image_operand(operation, x);
    auto node = combine(operation, kind, {&x});
    node->form.operand_dtype = result.operand_dtype;
    node->form.dtype = result.dtype;
    node->form.index = static_cast<std::uint8_t>(result.part);
    node->range = result.range;
    node->shape = {result.height, result.width, node->shape.channels, result.batch};
    check_shape(operation, node->shape);
    std::ranges::copy(result.also_reads, node->inputs.begin() + 1);
    node->payload = std::move(spec);
    node->has_footprint = kind == Kind::footprint;
    if (reach != 0 && node->keeps_size()) {
        node->reach =
            static_cast<std::int16_t>(std::min(input.reach + std::min(reach, Node::unbounded), Node::unbounded));
    }
    node->declared = result.declared;
    return finish(operation, std::move(node));
}

}  // namespace

Expr window(std::string_view operation, const ir::WindowSpec& spec, const Expr& x, const NeighbourhoodResult& result) {
    return make(operation, Kind::neighbourhood, spec, x, result, std::max(spec.size.height, spec.size.width) / 2);
}

Expr footprint(std::string_view operation, ir::Footprint footprint, const Expr& x, const Expr& fill,
               NeighbourhoodResult result) {
    const int reach =
        footprint.border == ir::Border::wrap ? Node::unbounded : std::max(footprint.reach_y(), footprint.reach_x());
    result.also_reads = {fill};
    return make(operation, Kind::footprint, std::make_shared<const ir::Footprint>(std::move(footprint)), x, result,
                reach);
}

Expr resize(std::string_view operation, ir::ResizeSpec spec, const Expr& x, const NeighbourhoodResult& result) {
    return make(operation, Kind::neighbourhood, std::make_shared<const ir::ResizeSpec>(std::move(spec)), x, result);
}

}  // namespace pixfuse::graph
