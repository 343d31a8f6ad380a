#include "pixfuse/statistics.hpp"

#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "ops/statistics/totals.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

using ir::AccumulatorKind;
using ir::Field;
using ops::not_a_number;
using ops::Totals;
using ops::zero;

struct Located {
    StatExpr value;
    Place<StatExpr> place;
};

Located locate(const Totals& totals, AccumulatorKind kind, const Expr& x) {
    const auto field = [&](Field name) { return StatExpr(totals.field(kind, name, x)); };
    const StatExpr column = field(Field::x);
    return {StatExpr(where(column < zero(), not_a_number(), field(Field::value))), {column, field(Field::y)}};
}

}  // namespace

StatExpr sum(const Expr& x, const Selection& selection) {
    return StatExpr(Totals("sum", x, selection.mask, {.regions = &selection.regions}).sum(x));
}

StatExpr abs_sum(const Expr& x, const Selection& selection) {
    return StatExpr(Totals("abs_sum", x, selection.mask, {.regions = &selection.regions}).sum(abs(x)));
}

StatExpr sqr_sum(const Expr& x, const Selection& selection) {
    return StatExpr(Totals("sqr_sum", x, selection.mask, {.regions = &selection.regions}).sqr_sum(x));
}

StatExpr count_nonzero(const Expr& x, const Selection& selection) {
    const Totals totals("count_nonzero", x, selection.mask, {.regions = &selection.regions});
    return StatExpr(totals.count(x.dtype() == DType::boolean ? x : x != zero()));
}

MeanStd<StatExpr> mean_std(const Expr& x, const Selection& selection) {
    const Totals totals("mean_std", x, selection.mask, {.regions = &selection.regions});
    const auto moment = [&](Field field) { return totals.field(AccumulatorKind::moments, field, x); };
    // The moments of wide integers are kept in f64, but their mean still comes from an exact total.
    const bool wide = x.node()->is_integer() && size_of(narrowest(x.node()->range)) > 2;
    return {StatExpr(wide ? totals.sum(x) / totals.selected() : moment(Field::mean)),
            StatExpr(sqrt(moment(Field::variance)))};
}

MinMax<StatExpr> min_max(const Expr& x, const Selection& selection) {
    const Totals totals("min_max", x, selection.mask, {.regions = &selection.regions});
    const Expr min = totals.min(x);
    const Expr max = totals.max(x);
    const Expr empty = min > max;
    const Expr& nan = not_a_number();
    return {StatExpr(where(empty, nan, min)), StatExpr(where(empty, nan, max))};
}

MinMaxLoc<StatExpr> min_max_loc(const Expr& x, const Selection& selection) {
    const Totals totals("min_max_loc", x, selection.mask, {.regions = &selection.regions});
    Located min = locate(totals, AccumulatorKind::first_min, x);
    Located max = locate(totals, AccumulatorKind::first_max, x);
    return {std::move(min.value), std::move(max.value), std::move(min.place), std::move(max.place)};
}

StatExpr norm(const Expr& x, Norm kind, const NormOptions& options) {
    return StatExpr(Totals("norm", x, options.mask, {.pooled = !options.per_channel, .regions = &options.regions})
                        .norm(abs(x), kind));
}

StatExpr norm_diff(const Expr& a, const Expr& b, Norm kind, const NormDiffOptions& options) {
    const Expr magnitudes = ops::difference("norm_diff", a, b);
    const Totals totals("norm_diff", magnitudes, options.mask,
                        {.pooled = !options.per_channel, .regions = &options.regions});
    Expr error = totals.norm(magnitudes, kind);
    if (!options.relative) {
        return StatExpr(std::move(error));
    }
    const Expr reference = totals.norm(graph::repeat(abs(b), magnitudes, magnitudes.shape().channels), kind);
    return StatExpr(where(error == zero(), zero(), error / reference));
}

Expr reduce(const Expr& x, Reduction reduction, Over over, const ReduceOptions& options) {
    const Totals totals("reduce", x, options.mask,
                        {.grouping = over == Over::height ? graph::Grouping::column : graph::Grouping::row});
    const auto as = [&](const Expr& result, DType usual) {
        return graph::cast("reduce", result, options.dtype.value_or(usual));
    };
    switch (reduction) {
        case Reduction::sum: {
            const bool exact = !is_float(x.dtype()) && !is_float(options.dtype.value_or(DType::s64));
            return as(totals.sum(x, exact ? Field::integer : Field::value), exact ? DType::s64 : DType::f64);
        }
        case Reduction::mean:
            return as(totals.sum(x) / totals.selected(), DType::f64);
        case Reduction::min:
        case Reduction::max: {
            const DType usual = options.mask.has_value() ? DType::f64 : x.dtype();
            Expr extreme = as(reduction == Reduction::min ? totals.min(x) : totals.max(x), usual);
            if (!options.mask.has_value() && x.shape().samples() != 0) {
                return extreme;
            }
            return as(where(totals.selected(), extreme, as(not_a_number(), usual)), usual);
        }
    }
    fail("reduce", "reduction number {} does not exist: use sum, mean, min or max", static_cast<int>(reduction));
}

}  // namespace pixfuse
