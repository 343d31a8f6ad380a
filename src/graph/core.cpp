#include "graph/core.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "graph/sink.hpp"

namespace pixfuse::graph {

Expr core(std::string_view operation, std::shared_ptr<const ir::CoreSpec> spec, const Expr& x,
          const CoreResult& result) {
    image_operand(operation, x);
    auto node = combine(operation, Kind::core, {&x});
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

}  // namespace pixfuse::graph
