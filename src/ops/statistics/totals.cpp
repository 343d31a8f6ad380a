#include "ops/statistics/totals.hpp"

#include <limits>

#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "ops/geometry/boxes.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse::ops {

using ir::AccumulatorKind;
using ir::Field;

Totals::Totals(std::string_view operation, const Expr& x, const Expr& mask, Options options)
    : operation_(operation), image_(x), mask_(mask), options_(options) {
    graph::check_mask(operation, x, mask);
    if (options.regions != nullptr) {
        const graph::Node& node = *x.node();
        const std::int64_t batch = node.shape.batch == 1 && mask.has_value() ? mask.shape().batch : node.shape.batch;
        regions_ = regions_of(operation, *options.regions, node.device, batch);
    }
}

Expr Totals::field(AccumulatorKind kind, Field field, const Expr& x) const {
    return graph::total(operation_, {.kind = kind, .field = field, .regions = regions_}, x, mask_);
}

Expr Totals::gather(AccumulatorKind kind, const Expr& x, Field field) const {
    return graph::total(operation_, {kind, field, options_.grouping, options_.pooled, regions_}, x);
}

Expr Totals::masked(const Expr& x) const { return mask_.has_value() ? graph::select(operation_, mask_, x, zero()) : x; }

Expr Totals::sum(const Expr& x, Field field) const { return gather(AccumulatorKind::sum, masked(x), field); }

Expr Totals::sqr_sum(const Expr& x) const {
    // An integer's magnitude has the same square, and may be narrower: u8 for a difference of u8.
    const graph::Node& node = *x.node();
    const bool narrower = node.is_integer() && node.range.low < 0 && size_of(node.form.dtype) < 8;
    return gather(AccumulatorKind::sqr_sum, masked(narrower ? abs(x) : x));
}

Expr Totals::count(const Expr& condition) const {
    const Expr counted =
        mask_.has_value() ? graph::bitwise(operation_, ir::Opcode::bit_and, condition, mask_ != zero()) : condition;
    return gather(AccumulatorKind::sum, counted, Field::integer);
}

Expr Totals::selected() const {
    if (!mask_.has_value() && !regions_) {
        const Shape shape = image_.shape();
        return graph::count((options_.grouping == graph::Grouping::row ? 1 : shape.height) *
                            (options_.grouping == graph::Grouping::column ? 1 : shape.width));
    }
    return gather(AccumulatorKind::sum, graph::repeat(mask_.has_value() ? mask_ != zero() : Expr(true), image_, 1),
                  Field::integer);
}

Expr Totals::extreme(AccumulatorKind kind, const Expr& x) const {
    if (!mask_.has_value()) {
        return gather(kind, x);
    }
    const bool smallest = kind == AccumulatorKind::min;
    const graph::Node& node = *x.node();
    const graph::Range limits = graph::range_of(narrowest(node.range));
    const double infinity = std::numeric_limits<double>::infinity();
    const Expr loser = node.is_integer()
                           ? graph::constant(static_cast<std::int64_t>(smallest ? limits.high : limits.low))
                           : graph::constant(smallest ? infinity : -infinity);
    return gather(kind, graph::select(operation_, mask_, x, loser));
}

Expr Totals::min(const Expr& x) const { return extreme(AccumulatorKind::min, x); }

Expr Totals::max(const Expr& x) const { return extreme(AccumulatorKind::max, x); }

Expr Totals::norm(const Expr& magnitudes, Norm kind) const {
    switch (kind) {
        case Norm::inf: {
            const Expr largest = gather(AccumulatorKind::max, masked(magnitudes));
            // The maximum of an empty image is its type's lowest value, which is already 0 if that is unsigned.
            const bool may_be_negative = is_float(largest.dtype()) || is_signed_integer(largest.dtype());
            return cast(may_be_negative ? maximum(largest, zero()) : largest, DType::f64);
        }
        case Norm::l1:
            return sum(magnitudes);
        case Norm::l2:
            return sqrt(sqr_sum(magnitudes));
    }
    fail(operation_, "norm number {} does not exist: use inf, l1 or l2", static_cast<int>(kind));
}

Expr across_channels(const Expr& x, Expr (*combine)(const Expr&, const Expr&)) {
    Expr result = channel(x, 0);
    for (int index = 1; index < x.shape().channels; ++index) {
        result = combine(result, channel(x, index));
    }
    return result;
}

void check_same_channels(std::string_view operation, const Expr& a, const Expr& b) {
    const int first = graph::image_operand(operation, a).shape.channels;
    const int second = graph::image_operand(operation, b).shape.channels;
    if (first != second) {
        fail(operation, "the images must have the same channels, but they have {} and {}", first, second);
    }
}

Expr difference(std::string_view operation, const Expr& a, const Expr& b) {
    return graph::arithmetic(operation, ir::Opcode::absdiff, a, b);
}

}  // namespace pixfuse::ops
