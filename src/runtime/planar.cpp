#include "graph/node.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/tensor.hpp"

namespace pixfuse {

Image eval_planar(const Stream& stream, const Expr& x) {
    const graph::Node& node = graph::node_of("eval", x);
    const Image memory(stream, node.shape, node.form.dtype);
    Image planar =
        memory.share(AnyView::planar(memory.view().data, node.form.dtype, node.shape, {.device = stream.device()}));
    eval_into(stream, planar, x);
    return planar;
}

}  // namespace pixfuse
