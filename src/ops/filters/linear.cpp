#include "pixfuse/filters/linear.hpp"

#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"
#include "ops/filters/taps.hpp"
#include "pixfuse/filters/neighbors.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/resize.hpp"

namespace pixfuse {
namespace {

using ops::Line;
using ops::Outside;
using ops::Weights;

void check_kernel(std::string_view operation, const Matrix& kernel) {
    if (std::min(kernel.rows, kernel.columns) < 1 || std::max(kernel.rows, kernel.columns) > max_window_side) {
        fail(operation, "the kernel's sides must be from 1 to {}, but it is {} high and {} wide", max_window_side,
             kernel.rows, kernel.columns);
    }
    ops::check_matrix(operation, "the kernel", kernel);
}

/// Sobel's weights: `order` differences, and as much smoothing as makes up the `size`.
Line sobel_line(std::string_view operation, int size, int order) {
    if (size != 1 && size != 3 && size != 5 && size != 7) {
        fail(operation, "size must be 1, 3, 5 or 7, not {}", size);
    }
    std::vector<double> weights{1};
    for (int step = 0; step < (order == 0 ? size : std::max(size, 3)) - 1; ++step) {
        weights.push_back(0);
        for (auto i = std::ssize(weights); i-- > 0;) {
            weights[i] = (i == 0 ? 0 : weights[i - 1]) + (step < order ? -weights[i] : weights[i]);
        }
    }
    return {weights};
}

Gradient gradient(std::string_view operation, const Expr& x, const Line& smoothing, const Line& difference,
                  const BorderOptions& border) {
    const Outside outside(operation, border);
    return {ops::separable(operation, x, smoothing, difference, Weights::fixed, outside),
            ops::separable(operation, x, difference, smoothing, Weights::fixed, outside)};
}

/// On an image whose pixels have each been doubled, 1 3 3 1 gives 1 6 1 and 4 4 of the first ones in turn. OpenCV
/// reflects those at the start of an axis, and repeats the edge at its end.
Expr smooth_doubled(const Expr& x, graph::Axis axis) {
    const auto at = [&](int offset) {
        return neighbor(x, axis == graph::Axis::y ? offset : 0, axis == graph::Axis::x ? offset : 0, {Border::edge});
    };
    const Expr is_first = graph::coordinate(*x.node(), axis, DType::s32) == graph::zero();
    const Expr three = graph::constant(std::int64_t{3});
    return where(is_first, at(2), at(-1)) + (x + at(1)) * three + at(2);
}

}  // namespace

Expr filter2d(const Expr& x, const Matrix& kernel, const BorderOptions& border) {
    check_kernel("filter2d", kernel);
    return ops::weighted("filter2d", x, ops::rectangle({kernel.rows, kernel.columns}), kernel.values, Weights::real,
                         {"filter2d", border});
}

Expr separable_filter(const Expr& x, const std::vector<double>& row, const std::vector<double>& column,
                      const BorderOptions& border) {
    const auto length = [](const std::vector<double>& line) {
        return static_cast<int>(std::min<std::size_t>(line.size(), 1 << 30));
    };
    check_kernel("separable_filter", {1, length(row), row});
    check_kernel("separable_filter", {length(column), 1, column});
    return ops::separable("separable_filter", x, {column}, {row}, Weights::real, {"separable_filter", border});
}

Gradient sobel(const Expr& x, int size, const BorderOptions& border) {
    return gradient("sobel", x, sobel_line("sobel", size, 0), sobel_line("sobel", size, 1), border);
}

Gradient scharr(const Expr& x, const BorderOptions& border) {
    return gradient("scharr", x, {{3, 10, 3}}, {{-1, 0, 1}}, border);
}

Expr laplacian(const Expr& x, int size, const BorderOptions& border) {
    if (size == 1) {
        return ops::weighted("laplacian", x, ops::rectangle(3), {0, 1, 0, 1, -4, 1, 0, 1, 0}, Weights::fixed,
                             {"laplacian", border});
    }
    const auto [dx, dy] =
        gradient("laplacian", x, sobel_line("laplacian", size, 0), sobel_line("laplacian", size, 2), border);
    return dx + dy;
}

Expr pyr_down(const Expr& x, const BorderOptions& border) {
    const Line binomial{{6, 4, 1}, true};
    const Expr sum = ops::separable("pyr_down", x, binomial, binomial, Weights::fixed, {"pyr_down", border});
    return subsample(ops::scaled_down("pyr_down", sum, 8, x.dtype()), {2, 2});
}

Expr pyr_up(const Expr& x) {
    const Shape& shape = graph::image_operand("pyr_up", x).shape;
    const Size size{2 * shape.height, 2 * shape.width};
    if (shape.samples() == 0) {
        return ops::ranked("pyr_up", x, ir::Combine::min, {{}}, ir::Border::constant, size);
    }
    const Expr doubled = resize(x, size, {Filter::nearest});
    return ops::scaled_down("pyr_up", smooth_doubled(smooth_doubled(doubled, graph::Axis::y), graph::Axis::x), 6,
                            x.dtype());
}

}  // namespace pixfuse
