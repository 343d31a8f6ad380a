#include "graph/neighbourhood.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "graph/reduction.hpp"

namespace pixfuse::graph {
namespace {

template <class Spec>
Expr make(std::string_view operation, Spec spec, const Expr& x, const NeighbourhoodResult& result) {
    image_operand(operation, x);
    auto node = combine(operation, Kind::neighbourhood, {&x});
    node->form.operand_dtype = result.operand_dtype;
    node->form.dtype = result.dtype;
    node->form.index = static_cast<std::uint8_t>(result.part);
    node->range = result.range;
    node->shape = {result.height, result.width, node->shape.channels, result.batch};
    check_shape(operation, node->shape);
    std::ranges::copy(result.also_reads, node->inputs.begin() + 1);
    node->payload = std::move(spec);
    return finish(operation, std::move(node));
}

}  // namespace

Expr window(std::string_view operation, const ir::WindowSpec& spec, const Expr& x, const NeighbourhoodResult& result) {
    return make(operation, spec, x, result);
}

Expr resize(std::string_view operation, ir::ResizeSpec spec, const Expr& x, const NeighbourhoodResult& result) {
    return make(operation, std::make_shared<const ir::ResizeSpec>(std::move(spec)), x, result);
}

}  // namespace pixfuse::graph
