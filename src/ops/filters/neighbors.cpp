#include "pixfuse/filters/neighbors.hpp"

#include "base/check.hpp"
#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"
#include "ops/filters/taps.hpp"

namespace pixfuse {

Expr neighbor(const Expr& x, int dy, int dx, const BorderOptions& border) {
    if (std::min(dy, dx) < -max_side) {
        fail("neighbor", "an offset must be within {} pixels, but they are {} and {}", max_side, dy, dx);
    }
    return ops::ranked("neighbor", x, ir::Combine::min, {{dy, dx}}, {"neighbor", border});
}

Coordinates coordinates(const Expr& like) {
    const graph::Node& node = graph::image_operand("coordinates", like);
    return {graph::coordinate(node, graph::Axis::x, DType::s32), graph::coordinate(node, graph::Axis::y, DType::s32)};
}

Expr pad(const Expr& x, Margins margins, const BorderOptions& border) {
    const Shape& shape = graph::image_operand("pad", x).shape;
    const auto [top, bottom, left, right] = margins;
    if (std::min({top, bottom, left, right}) < 0) {
        fail("pad", "no margin may be negative, but they are ({}, {}, {}, {}): crop makes an image smaller", top,
             bottom, left, right);
    }
    const ops::Outside outside("pad", border, Border::constant);
    const Size size{shape.height + top + bottom, shape.width + left + right};
    if (shape.height * shape.width == 0 && size.height != 0 && size.width != 0 &&
        outside.border != ir::Border::constant) {
        fail("pad", "the image is {}, so it has no pixels to repeat: use the constant border", describe(shape));
    }
    return ops::ranked("pad", x, ir::Combine::min, {{-top, -left}}, outside, size);
}

}  // namespace pixfuse
