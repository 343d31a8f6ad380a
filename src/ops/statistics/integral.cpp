#include "pixfuse/integral.hpp"

#include "base/check.hpp"
#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "ops/statistics/totals.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

using ir::Opcode;

void check_table_dtype(std::string_view operation, DType dtype) {
    if (size_of(dtype) < 4 || dtype == DType::u64) {
        fail(operation, "a table's dtype is u32, s32, s64, f32 or f64, not {}", name_of(dtype));
    }
}

Expr table_of(std::string_view operation, const Expr& x, const IntegralOptions& options) {
    const graph::Node& node = *x.node();
    const DType dtype = options.dtype.value_or(node.is_integer() ? DType::s64 : DType::f64);
    check_table_dtype(operation, dtype);
    if (!is_float(dtype)) {
        if (!node.is_integer()) {
            fail(operation, "float values need a table of dtype f32 or f64, not {}", name_of(dtype));
        }
        const std::int64_t pixels = node.shape.height * node.shape.width;
        if (!options.wrap && !graph::range_of(dtype).holds({node.range.low * pixels, node.range.high * pixels})) {
            fail(operation,
                 "the total of {} x {} {} values could overflow {}: use a wider dtype or f64, or ask for wrap",
                 node.shape.height, node.shape.width, name_of(node.form.dtype), name_of(dtype));
        }
    }
    return graph::integral(operation, x, dtype);
}

/// The total in each place of the window, in f64. `never_negative` gives a 32-bit total its full width.
Expr window_totals(const Expr& table, Box window, bool never_negative) {
    const Shape shape = table.shape();
    const auto corner = [&](std::int64_t right, std::int64_t down) {
        return crop(table, {window.x + right, window.y + down, shape.width - window.x - window.width,
                            shape.height - window.y - window.height});
    };
    const DType dtype = never_negative && table.dtype() == DType::s32 ? DType::u32 : table.dtype();
    const auto minus = [&](const Expr& a, const Expr& b) {
        return is_float(dtype) ? cast(a, DType::f64) - b : graph::modular("rect_std", Opcode::sub, dtype, a, b);
    };
    return cast(minus(minus(corner(window.width, window.height), corner(0, window.height)),
                      minus(corner(window.width, 0), corner(0, 0))),
                DType::f64);
}

}  // namespace

Expr integral(const Expr& x, const IntegralOptions& options) {
    graph::image_operand("integral", x);
    return table_of("integral", x, options);
}

Expr sqr_integral(const Expr& x, const IntegralOptions& options) {
    const graph::Node& node = graph::image_operand("sqr_integral", x);
    const bool exact = node.is_integer() && (!is_float(options.dtype.value_or(DType::f64)) ||
                                             size_of(narrowest(range_of(Opcode::abs, node.range, {}))) <= 2);
    return table_of("sqr_integral", sqr(exact ? x : cast(x, DType::f64)), options);
}

Expr rect_std(const Expr& sums, const Expr& squares, Box window) {
    const Shape shape = graph::image_operand("rect_std", sums).shape;
    if (graph::image_operand("rect_std", squares).shape != shape) {
        fail("rect_std", "the tables' shapes differ: the sums are {} and the squares {}", describe(shape),
             describe(squares.shape()));
    }
    check_table_dtype("rect_std", sums.dtype());
    check_table_dtype("rect_std", squares.dtype());
    if (window.x < 0 || window.y < 0 || window.width < 1 || window.height < 1 ||
        window.width >= shape.width - window.x || window.height >= shape.height - window.y) {
        fail("rect_std",
             "the window at ({}, {}), {} wide and {} high, must be at least one pixel, and inside the tables' image, "
             "which is {} wide and {} high",
             window.x, window.y, window.width, window.height, shape.width - 1, shape.height - 1);
    }
    const auto pixels = static_cast<double>(window.width * window.height);
    const Expr scaled_variance =
        window_totals(squares, window, true) * pixels - sqr(window_totals(sums, window, false));
    const Expr variance = scaled_variance * (1 / (pixels * pixels));
    // The variance of integers fits f32, whose root is much cheaper.
    return cast(sqrt(maximum(is_float(sums.dtype()) ? variance : cast(variance, DType::f32), ops::zero())), DType::f32);
}

}  // namespace pixfuse
