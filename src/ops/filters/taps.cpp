#include "ops/filters/taps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.hpp"
#include "graph/neighbourhood.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {

Matrix::Matrix(std::initializer_list<std::initializer_list<double>> given)
    : rows(static_cast<int>(given.size())), columns(rows == 0 ? 0 : static_cast<int>(given.begin()->size())) {
    for (const std::initializer_list<double> row : given) {
        if (std::ssize(row) != columns) {
            fail("Matrix", "its rows must be equally long, but one has {} values and another {}", columns, row.size());
        }
        values.insert(values.end(), row);
    }
}

namespace ops {
namespace {

using graph::Node;
using graph::Range;

/// The fill as a sample of `dtype`. It is an argument of the kernel, if there is one.
Expr fill_for(std::string_view operation, DType dtype, Outside outside) {
    if (outside.border != ir::Border::constant) {
        return graph::zero();
    }
    if (is_float(dtype)) {
        return outside.fill;
    }
    const Range all = graph::range_of(dtype);
    if (outside.fill != std::floor(outside.fill) || outside.fill < static_cast<double>(all.low) ||
        outside.fill > static_cast<double>(all.high)) {
        fail(operation, "fill is {}, which a sample of {} cannot be: cast the image to a dtype that holds it",
             outside.fill, name_of(dtype));
    }
    return static_cast<std::int64_t>(std::min(static_cast<ir::Int128>(outside.fill), all.high));
}

/// Of integer samples and their fill.
Range sample_range(const Node& node, const Expr& fill) {
    const Range all = graph::range_of(node.form.dtype);
    return unite(node.range, {std::max(fill.node()->range.low, all.low), std::min(fill.node()->range.high, all.high)});
}

}  // namespace

Outside::Outside(std::string_view operation, const BorderOptions& options, Border usual)
    : border(static_cast<ir::Border>(options.border.value_or(usual))), fill(options.fill) {
    if (border > ir::Border::constant) {
        fail(operation, "the border must be reflect, symmetric, edge, wrap or constant, but it is number {}",
             static_cast<int>(border));
    }
    if (fill != 0 && border != ir::Border::constant) {
        fail(operation, "fill is {}, but only the constant border has one: ask for that border", fill);
    }
}

void check_window(std::string_view operation, WindowSize window, int most, bool odd) {
    for (const int side : {window.height, window.width}) {
        if (side < 1 || side > most || (odd && side % 2 == 0)) {
            fail(operation, "the window's sides must be {}from 1 to {}, but it is {} high and {} wide",
                 odd ? "odd and " : "", most, window.height, window.width);
        }
    }
}

void check_matrix(std::string_view operation, std::string_view name, const Matrix& matrix) {
    if (std::ssize(matrix.values) != std::int64_t{matrix.rows} * matrix.columns) {
        fail(operation, "{} is {} x {}, but it has {} values", name, matrix.rows, matrix.columns, matrix.values.size());
    }
    for (const double value : matrix.values) {
        if (!std::isfinite(value)) {
            fail(operation, "{} must be finite, but it holds {}", name, value);
        }
    }
}

std::vector<ir::Tap> rectangle(WindowSize size) {
    std::vector<ir::Tap> taps(size.height * size.width);
    for (int i = 0; i < std::ssize(taps); ++i) {
        taps[i] = {i / size.width - size.height / 2, i % size.width - size.width / 2, i};
    }
    return taps;
}

Expr ranked(std::string_view operation, const Expr& x, ir::Combine combine, std::vector<ir::Tap> taps, Outside outside,
            std::optional<Size> size) {
    const Node& node = graph::image_operand(operation, x);
    const DType dtype = node.form.dtype;
    const Expr fill = fill_for(operation, dtype, outside);
    for (ir::Tap& tap : taps) {
        tap.weight = 0;
    }
    return graph::footprint(operation, {combine, outside.border, std::move(taps)}, x, fill,
                            {.operand_dtype = !node.is_integer()        ? graph::float_type({&node})
                                              : dtype == DType::boolean ? DType::u8
                                                                        : dtype,
                             .dtype = dtype,
                             .range = node.is_integer() ? sample_range(node, fill) : Range(),
                             .batch = node.shape.batch,
                             .height = size ? size->height : node.shape.height,
                             .width = size ? size->width : node.shape.width,
                             .declared = node.declared});
}

Expr weighted(std::string_view operation, const Expr& x, std::vector<ir::Tap> taps, std::vector<double> weights,
              Weights how, Outside outside) {
    const Node& node = graph::image_operand(operation, x);
    graph::NeighbourhoodResult result{
        .batch = node.shape.batch, .height = node.shape.height, .width = node.shape.width};
    result.operand_dtype = result.dtype = graph::float_type({&node});
    const bool is_exact = how != Weights::real && node.is_integer();
    const Expr fill = fill_for(operation, is_exact ? node.form.dtype : result.dtype, outside);
    if (is_exact) {
        const Range samples = sample_range(node, fill);
        for (const ir::Tap& tap : taps) {
            const auto weight = static_cast<std::int64_t>(weights[tap.weight]);
            result.range = range_of(ir::Opcode::add, result.range,
                                    range_of(ir::Opcode::mul, unite(samples, {}), {weight, weight}));
        }
        result.dtype = narrowest(result.range);
        result.operand_dtype = is_float(result.dtype) ? result.dtype : narrowest(samples);
    }
    if (how == Weights::fixed) {
        std::erase_if(taps, [&](const ir::Tap& tap) { return weights[tap.weight] == 0; });
    }
    return graph::footprint(
        operation, {ir::Combine::sum, outside.border, std::move(taps), std::move(weights), how == Weights::fixed}, x,
        fill, result);
}

Expr along(std::string_view operation, const Expr& x, graph::Axis axis, const Line& line, Weights how,
           Outside outside) {
    const auto given = static_cast<int>(line.weights.size());
    const int side = line.is_half ? 2 * given - 1 : given;
    std::vector<ir::Tap> taps = rectangle(axis == graph::Axis::x ? WindowSize(1, side) : WindowSize(side, 1));
    for (ir::Tap& tap : taps) {
        tap.weight = line.is_half ? std::abs(tap.dy + tap.dx) : tap.weight;
    }
    return weighted(operation, x, std::move(taps), line.weights, how, outside);
}

Expr separable(std::string_view operation, const Expr& x, const Line& column, const Line& row, Weights how,
               Outside outside) {
    const Expr columns = along(operation, x, graph::Axis::y, column, how, outside);
    const double total = std::reduce(column.weights.begin(), column.weights.end());
    outside.fill *= column.is_half ? 2 * total - column.weights.front() : total;
    return along(operation, columns, graph::Axis::x, row, how, outside);
}

Expr scaled_down(std::string_view operation, const Expr& sum, int bits, DType dtype) {
    if (is_float(sum.dtype())) {
        return graph::cast(operation, sum * graph::constant(std::ldexp(1.0, -bits)), dtype);
    }
    const Expr rounded = sum + graph::constant((std::int64_t{1} << bits) / 2);
    return is_float(rounded.dtype()) ? scaled_down(operation, cast(sum, DType::f64), bits, dtype)
                                     : graph::cast(operation, graph::shift_right(operation, rounded, bits), dtype);
}

}  // namespace ops
}  // namespace pixfuse
