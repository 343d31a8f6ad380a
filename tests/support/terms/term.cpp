#include "support/terms/term.hpp"

#include <fmt/format.h>

#include <functional>

#include "pixfuse/pixfuse.hpp"

namespace pixfuse::test {
namespace {

Expr build(Op op, const Expr& a, const Expr& b, const Expr& c) {
#define PIXFUSE_BUILD(name, operands, works, built, plain) \
    case Op::name:                                         \
        return built;
    switch (op) { PIXFUSE_TESTED_OPERATIONS(PIXFUSE_BUILD) }
    return {};
}

Expr build(Stat stat, const Expr& x, const Selection& selection) {
    // clang-format off
    switch (stat) {
        case Stat::sum: return sum(x, selection);
        case Stat::abs_sum: return abs_sum(x, selection);
        case Stat::sqr_sum: return sqr_sum(x, selection);
        case Stat::count_nonzero: return count_nonzero(x, selection);
        case Stat::mean: return mean_std(x, selection).mean;
        case Stat::std: return mean_std(x, selection).std;
        case Stat::min: return min_max(x, selection).min;
        case Stat::max: return min_max(x, selection).max;
        case Stat::first_min: return min_max_loc(x, selection).min;
        case Stat::min_x: return min_max_loc(x, selection).min_loc.x;
        case Stat::min_y: return min_max_loc(x, selection).min_loc.y;
        case Stat::first_max: return min_max_loc(x, selection).max;
        case Stat::max_x: return min_max_loc(x, selection).max_loc.x;
        default: return min_max_loc(x, selection).max_loc.y;
    }
    // clang-format on
}

/// The word of `words` that stands where `value` does in its enumeration.
template <class Enum>
std::string_view word(Enum value, std::string_view words) {
    for (int i = 0; i < static_cast<int>(value); ++i) {
        words.remove_prefix(words.find(' ') + 1);
    }
    return words.substr(0, words.find(' '));
}

constexpr std::string_view stat_names =
    "sum abs_sum sqr_sum count_nonzero mean std min max first_min min_x min_y first_max max_x max_y";

std::string_view name_or_default(std::optional<DType> dtype) { return dtype ? name_of(*dtype) : "default"; }

std::string listed(const std::vector<Term>& terms) {
    std::string text;
    for (const Term& term : terms) {
        text += (text.empty() ? "" : ", ") + term.text();
    }
    return text;
}

reference::Arrays wants_of(const std::vector<Term>& terms) {
    reference::Arrays wants;
    for (const Term& term : terms) {
        wants.push_back(&term.want());
    }
    return wants;
}

/// Item `n * K + k` is what `of_crop` gives for box `k` of image `n`.
Array in_each_box(const Term& x, const Term& mask, const BoxSet& regions,
                  const std::function<Array(const Array&, const Array*, Box)>& of_crop) {
    std::vector<Array> results;
    for (const Box box : regions.clipped) {
        const Array selected = mask.want_or_null() != nullptr ? reference::crop(mask.want(), box) : Array();
        results.push_back(
            of_crop(reference::crop(x.want(), box), mask.want_or_null() != nullptr ? &selected : nullptr, box));
    }
    Shape shape = results.front().shape;
    const std::int64_t count = std::ssize(results);
    shape.batch *= count;
    Array all = make_array(results.front().dtype, shape, [&](Index at) {
        return results[at.item % count][{at.y, at.x, at.channel, at.item / count}];
    });
    all.role = results.front().role;
    all.range = results.front().range;
    return all;
}

}  // namespace

Term::Term(Expr expr, Array want, std::string text)
    : expr_(std::move(expr)), want_(std::make_shared<Array>(std::move(want))), text_(std::move(text)) {}
Term::Term(std::int64_t number) : Term(number, reference::integer(number), std::to_string(number)) {}
Term::Term(double number) : Term(number, reference::real(number), fmt::format("{:#}", number)) {}
Term::Term(const Term& other) = default;
Term& Term::operator=(const Term& other) = default;
Term::~Term() = default;

Term input(const Stream& stream, Array values, Placement placement, const std::string& name) {
    const Memory memory = Memory::input(stream, values, placement);
    return input(memory, std::move(values), name);
}

Term input(const Memory& memory, Array values, const std::string& name) {
    if (values.dtype == DType::boolean) {
        values = reference::cast(values, DType::boolean);
    }
    return {memory.expr(), std::move(values), name + memory.describe()};
}

Term apply(Op op, const std::vector<Term>& operands) {
    std::vector<Expr> exprs = exprs_of(operands);
    exprs.resize(3);
    return {build(op, exprs[0], exprs[1], exprs[2]), reference::apply(op, wants_of(operands)),
            fmt::format("{}({})", info(op).name, listed(operands))};
}

Term cast(const Term& x, DType dtype) {
    // A cast that changes nothing is its operand, so their product is known to be a square.
    if (x.want().dtype == dtype && pixfuse::cast(x.expr(), dtype).node() == x.expr().node()) {
        return x;
    }
    return {pixfuse::cast(x.expr(), dtype), reference::cast(x.want(), dtype),
            fmt::format("cast({}, {})", x.text(), name_of(dtype))};
}

Term crop(const Term& x, Box box) {
    return {pixfuse::crop(x.expr(), box), reference::crop(x.want(), box),
            fmt::format("crop({}, x={} y={} w={} h={})", x.text(), box.x, box.y, box.width, box.height)};
}

Term flip(const Term& x, Flip flip) {
    return {pixfuse::flip(x.expr(), flip), reference::flip(x.want(), flip),
            fmt::format("flip({}, {})", x.text(), word(flip, "none horizontal vertical both"))};
}

Term transpose(const Term& x) {
    return {pixfuse::transpose(x.expr()), reference::transpose(x.want()), fmt::format("transpose({})", x.text())};
}

Term channel(const Term& x, int index) {
    return {pixfuse::channel(x.expr(), index), reference::channel(x.want(), index),
            fmt::format("channel({}, {})", x.text(), index)};
}

Term merge(const std::vector<Term>& parts) {
    return {pixfuse::merge(exprs_of(parts)), reference::merge(wants_of(parts)),
            fmt::format("merge({})", listed(parts))};
}

Term gray(const Term& x, ColorOrder order) {
    return {pixfuse::gray(x.expr(), order), reference::gray(x.want(), order),
            fmt::format("gray({}, {})", x.text(), word(order, "rgb bgr"))};
}

Term statistic(Stat stat, const Term& x, const Term& mask) {
    return {build(stat, x.expr(), {mask.expr()}), reference::statistic(stat, x.want(), mask.want_or_null()),
            fmt::format("{}({}, mask={})", word(stat, stat_names), x.text(), mask.text())};
}

Term norm(const Term& x, Norm kind, const Term& mask, bool per_channel) {
    return {pixfuse::norm(x.expr(), kind, {mask.expr(), per_channel}),
            reference::norm(x.want(), kind, mask.want_or_null(), per_channel),
            fmt::format("norm({}, {}, mask={}, per_channel={})", x.text(), word(kind, "inf l1 l2"), mask.text(),
                        per_channel)};
}

Term norm_diff(const Term& a, const Term& b, Norm kind, const Term& mask, bool relative, bool per_channel) {
    return {pixfuse::norm_diff(a.expr(), b.expr(), kind, {mask.expr(), relative, per_channel}),
            reference::norm_diff(a.want(), b.want(), kind, mask.want_or_null(), relative, per_channel),
            fmt::format("norm_diff({}, {}, {}, mask={}, relative={}, per_channel={})", a.text(), b.text(),
                        word(kind, "inf l1 l2"), mask.text(), relative, per_channel)};
}

Term reduce(const Term& x, Reduction reduction, Over over, const Term& mask, std::optional<DType> dtype) {
    return {pixfuse::reduce(x.expr(), reduction, over, {mask.expr(), dtype}),
            reference::reduce(x.want(), reduction, over, mask.want_or_null(), dtype),
            fmt::format("reduce({}, {}, over={}, mask={}, dtype={})", x.text(), word(reduction, "sum mean min max"),
                        word(over, "height width"), mask.text(), name_or_default(dtype))};
}

Term histogram(const Term& x, int bins, Interval range, const Term& mask) {
    return {pixfuse::histogram(x.expr(), bins, range, {mask.expr()}),
            reference::histogram(x.want(), bins, range, mask.want_or_null()),
            fmt::format("histogram({}, {}, [{}, {}), mask={})", x.text(), bins, range.low, range.high, mask.text())};
}

Term integral(const Term& x, const IntegralOptions& options) {
    return {pixfuse::integral(x.expr(), options), reference::integral(x.want(), false, options),
            fmt::format("integral({}, dtype={}, wrap={})", x.text(), name_or_default(options.dtype), options.wrap)};
}

Term sqr_integral(const Term& x, const IntegralOptions& options) {
    return {pixfuse::sqr_integral(x.expr(), options), reference::integral(x.want(), true, options),
            fmt::format("sqr_integral({}, dtype={}, wrap={})", x.text(), name_or_default(options.dtype), options.wrap)};
}

Term statistic(Stat stat, const Term& x, const Term& mask, const BoxSet& regions) {
    const auto of_crop = [&](const Array& pixels, const Array* selected, Box box) {
        Array result = reference::statistic(stat, pixels, selected);
        const std::int64_t origin = stat == Stat::min_x || stat == Stat::max_x   ? box.x
                                    : stat == Stat::min_y || stat == Stat::max_y ? box.y
                                                                                 : 0;
        for (Sample& sample : result.samples) {
            sample = {sample.low + (sample.low < 0 ? 0 : origin), sample.high + (sample.high < 0 ? 0 : origin)};
        }
        return result;
    };
    return {build(stat, x.expr(), {mask.expr(), regions.boxes}), in_each_box(x, mask, regions, of_crop),
            fmt::format("{}({}, mask={}, regions={})", word(stat, stat_names), x.text(), mask.text(), regions.text)};
}

Term histogram(const Term& x, int bins, Interval range, const Term& mask, const BoxSet& regions) {
    const auto of_crop = [&](const Array& pixels, const Array* selected, Box) {
        return reference::histogram(pixels, bins, range, selected);
    };
    return {pixfuse::histogram(x.expr(), bins, range, {mask.expr(), regions.boxes}),
            in_each_box(x, mask, regions, of_crop),
            fmt::format("histogram({}, {}, [{}, {}), mask={}, regions={})", x.text(), bins, range.low, range.high,
                        mask.text(), regions.text)};
}

std::vector<Expr> exprs_of(const std::vector<Term>& terms) {
    std::vector<Expr> exprs;
    exprs.reserve(terms.size());
    for (const Term& term : terms) {
        exprs.push_back(term.expr());
    }
    return exprs;
}

}  // namespace pixfuse::test
