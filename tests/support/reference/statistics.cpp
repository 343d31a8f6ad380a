#include <algorithm>
#include <functional>

#include "support/reference/reference.hpp"

namespace pixfuse::test::reference {
namespace {

__extension__ using Int128 = __int128;

/// Float totals agree to this share of the sum of their magnitudes.
constexpr Number agreement = 1e-12;

/// The selected samples that go into one result, in row order.
struct Group {
    DType dtype;
    std::vector<Sample> samples{};
    std::vector<Index> places{};
    bool open = false;  ///< A tolerance leaves a sample, or its selection, open.

    [[nodiscard]] bool is_exact() const { return std::ranges::all_of(samples, &Sample::is_exact); }
};

/// Combines the samples along each axis on which `shape` is 1.
Array reduce_groups(const Array& x, const Array* mask, Shape shape,
                    const std::function<Sample(const Group&)>& combine) {
    shape.batch = mask != nullptr && x.shape.batch == 1 ? mask->shape.batch : x.shape.batch;
    const Shape reduced{shape.height == 1 ? x.shape.height : 1, shape.width == 1 ? x.shape.width : 1,
                        shape.channels == 1 ? x.shape.channels : 1};
    Group group{x.dtype};
    return make_array(DType::f64, shape, [&](Index first) {
        group.samples.clear();
        group.places.clear();
        group.open = false;
        for_each_index(reduced, [&](Index step) {
            const Index at{first.y + step.y, first.x + step.x, first.channel + step.channel, first.item};
            const Sample selector = mask != nullptr ? (*mask)[at] : Sample(1);
            group.open |= !selector.is_exact() && selector.allows(0);
            if (selector.low != 0) {
                group.open |= x[at].is_anything();
                group.samples.push_back(x[at]);
                group.places.push_back(at);
            }
        });
        return group.open ? Sample::anything() : combine(group);
    });
}

Sample as_is(const Sample& x) { return x; }

Sample magnitude(const Sample& x) {
    return x.is_exact() ? Sample(std::abs(x.low)) : Sample(std::max({0.0L, x.low, -x.high}), std::max(-x.low, x.high));
}

Sample square(const Sample& x) {
    const Sample size = magnitude(x);
    return {static_cast<double>(size.low * size.low), static_cast<double>(size.high * size.high)};
}

Sample nonzero(const Sample& x) { return x.is_exact() ? Sample(x.low != 0 ? 1 : 0) : Sample(x.allows(0) ? 0 : 1, 1); }

/// A total in f64, which is exact for whole numbers that stay within 53 bits.
Sample total(const Group& group, Sample (*term)(const Sample&)) {
    Sample sum;
    Number magnitudes = 0;
    for (const Sample& sample : group.samples) {
        const Sample value = term(sample);
        sum = {sum.low + value.low, sum.high + value.high};
        magnitudes += std::isfinite(value.high) ? std::abs(value.high) : 0;
    }
    if (magnitudes > highest(DType::f64) / 2 || std::isnan(sum.low) != std::isnan(sum.high)) {
        return Sample::anything();
    }
    const Number slack =
        (!is_float(group.dtype) || term == nonzero) && magnitudes < 0x1p53 ? 0 : agreement * magnitudes;
    return {static_cast<double>(sum.low - slack), static_cast<double>(sum.high + slack)};
}

/// Integers add exactly, and are not rounded yet.
Sample plain_total(const Group& group) {
    if (is_float(group.dtype) || !group.is_exact()) {
        return total(group, as_is);
    }
    Int128 sum = 0;
    for (const Sample& sample : group.samples) {
        sum += static_cast<std::int64_t>(sample.low);
    }
    const auto wide = static_cast<Number>(sum);
    return std::abs(wide) < 0x1p64 ? wide : static_cast<double>(sum);
}

Sample mean(const Group& group) {
    const auto count = static_cast<Number>(group.samples.size());
    const Sample sum = total(group, as_is);
    const Sample size = total(group, magnitude);
    if (sum.is_anything() || size.is_anything()) {
        return Sample::anything();
    }
    // Narrow integers have an exact total, so their mean is one correctly rounded division.
    const bool exact = !std::isfinite(size.high) || (!is_float(group.dtype) && size_of(group.dtype) <= 2);
    const Number slack = exact ? 0 : agreement * size.high + 1e-300;
    return {static_cast<double>(sum.low - slack) / static_cast<double>(count),
            static_cast<double>(sum.high + slack) / static_cast<double>(count)};
}

Sample deviation(const Group& group) {
    const auto count = static_cast<Number>(group.samples.size());
    Number sum = 0;
    Number largest = 0;
    Number doubt = 0;
    for (const Sample& sample : group.samples) {
        sum += sample.low;
        largest = std::fmax(largest, std::isinf(sample.low) ? 0 : std::abs(sample.low));
        doubt = std::fmax(doubt, sample.high - sample.low);
    }
    Number squares = 0;
    for (const Sample& sample : group.samples) {
        squares += (sample.low - sum / count) * (sample.low - sum / count);
    }
    const Number value = std::sqrt(squares / count);
    const Sample allowed = Sample::near(value, 1e-10 * value + 1e-14 * largest + doubt + 1e-150);
    return largest > 1e150 || std::isinf(doubt) ? Sample::anything() : allowed;
}

Sample extreme(const Group& group, bool largest, Sample (*term)(const Sample&) = as_is) {
    Sample best = group.samples.empty() ? nan : largest ? -inf : inf;
    for (const Sample& sample : group.samples) {
        const Sample value = term(sample);
        if (std::isnan(value.low)) {
            return nan;
        }
        best = largest ? Sample(std::max(best.low, value.low), std::max(best.high, value.high))
                       : Sample(std::min(best.low, value.low), std::min(best.high, value.high));
    }
    return best;
}

Sample place(const Group& group, bool largest, std::int64_t Index::* axis) {
    if (!group.is_exact()) {
        return Sample::anything();
    }
    const Sample best = extreme(group, largest);
    const auto first = std::ranges::find_if(group.samples, [&](const Sample& x) { return best.allows(x.low); });
    return first == group.samples.end() ? -1 : group.places[first - group.samples.begin()].*axis;
}

Sample measure(Stat stat, const Group& group) {
    // clang-format off
    switch (stat) {
        case Stat::sum: return plain_total(group);
        case Stat::abs_sum: return total(group, magnitude);
        case Stat::sqr_sum: return total(group, square);
        case Stat::count_nonzero: return total(group, nonzero);
        case Stat::mean: return mean(group);
        case Stat::std: return deviation(group);
        case Stat::min: case Stat::first_min: return extreme(group, false);
        case Stat::max: case Stat::first_max: return extreme(group, true);
        case Stat::min_x: return place(group, false, &Index::x);
        case Stat::min_y: return place(group, false, &Index::y);
        case Stat::max_x: return place(group, true, &Index::x);
        default: return place(group, true, &Index::y);
    }
    // clang-format on
}

Array as_statistic(Array values, DType dtype) {
    values.role = Role::statistic;
    return cast(values, dtype);
}

}  // namespace

Array statistic(Stat stat, const Array& x, const Array* mask) {
    const bool whole = stat == Stat::count_nonzero || (stat > Stat::first_min && stat != Stat::first_max);
    return as_statistic(
        reduce_groups(x, mask, {1, 1, x.shape.channels}, [&](const Group& all) { return measure(stat, all); }),
        whole ? DType::s64 : DType::f64);
}

Array norm(const Array& x, Norm kind, const Array* mask, bool per_channel) {
    const auto combine = [&](const Group& group) {
        if (kind == Norm::inf) {
            return group.samples.empty() ? Sample(0) : extreme(group, true, magnitude);
        }
        const Sample sum = total(group, kind == Norm::l1 ? magnitude : square);
        return kind == Norm::l1 || sum.is_anything() ? sum
                                                     : Sample(std::sqrt(static_cast<double>(sum.low < 0 ? 0 : sum.low)),
                                                              std::sqrt(static_cast<double>(sum.high)));
    };
    return as_statistic(reduce_groups(x, mask, {1, 1, per_channel ? x.shape.channels : 1}, combine), DType::f64);
}

Array norm_diff(const Array& a, const Array& b, Norm kind, const Array* mask, bool relative, bool per_channel) {
    Array distance = norm(apply(is_float(a.dtype) || is_float(b.dtype) ? Op::subtract : Op::absdiff, {&a, &b}), kind,
                          mask, per_channel);
    if (!relative) {
        return distance;
    }
    const Array size = norm(b, kind, mask, per_channel);
    const Array ratio = apply(Op::divide, {&distance, &size});
    return apply(Op::where, {&distance, &ratio, &distance});
}

Array reduce(const Array& x, Reduction reduction, Over over, const Array* mask, std::optional<DType> dtype) {
    constexpr std::array stats{Stat::sum, Stat::mean, Stat::min, Stat::max};
    DType natural = DType::f64;
    if (reduction == Reduction::sum && !is_float(x.dtype)) {
        natural = DType::s64;
    } else if (reduction >= Reduction::min && mask == nullptr) {
        natural = x.dtype;
    }
    const Shape shape{over == Over::height ? 1 : x.shape.height, over == Over::width ? 1 : x.shape.width,
                      x.shape.channels};
    const auto combine = [&](const Group& line) { return measure(stats[static_cast<int>(reduction)], line); };
    return cast(reduce_groups(x, mask, shape, combine), dtype.value_or(natural));
}

Array histogram(const Array& x, int bins, Interval range, const Array* mask) {
    std::vector<double> edges(bins + 1, range.high);
    for (int i = 0; i < bins; ++i) {
        edges[i] = range.low + i * ((range.high - range.low) / bins);
    }
    Shape shape = x.shape;
    shape.batch = mask != nullptr && x.shape.batch == 1 ? mask->shape.batch : x.shape.batch;
    Array counts = array_of(DType::s64, {1, bins, shape.channels, shape.batch}, {0});
    const auto is_end = [&](double value, double end) {
        const bool rounds = is_float(x.dtype) && std::isfinite(value) && value != 0;
        return value == end || (rounds && value == round_to(x.dtype, end));
    };
    const auto bin_of = [&](Number sample) {
        const auto value = static_cast<double>(sample);
        const std::int64_t bin = std::ranges::upper_bound(edges, value) - edges.begin() - 1;
        return bin < 0 && is_end(value, range.low) ? 0 : bin == bins && is_end(value, range.high) ? bins - 1 : bin;
    };
    for_each_index(shape, [&](Index at) {
        const Sample selector = mask != nullptr ? (*mask)[at] : Sample(1);
        if (std::isnan(x[at].low) || (selector.low == 0 && selector.high == 0)) {
            return;
        }
        const std::int64_t first = bin_of(x[at].low);
        const std::int64_t last = x[at].is_exact() ? first : bin_of(x[at].high);
        for (auto bin = std::max<std::int64_t>(first, 0); bin <= last && bin < bins; ++bin) {
            Sample& count = counts[{0, bin, at.channel, at.item}];
            count = {count.low + (first == last && !selector.allows(0) ? 1 : 0), count.high + 1};
        }
    });
    return counts;
}

Array integral(const Array& x, bool squares, const IntegralOptions& options) {
    const bool real = is_float(x.dtype) || (squares && range_of(Op::sqr, {&x}).high >= 0x1p32);
    const DType dtype = options.dtype.value_or(real ? DType::f64 : DType::s64);
    const Shape shape{x.shape.height + 1, x.shape.width + 1, x.shape.channels, x.shape.batch};
    struct Totals {
        Sample sum;
        Number magnitudes = 0;
        std::uint64_t low_bits = 0;
        bool open = false;
    };
    std::vector<Totals> left(shape.channels);
    std::vector<Totals> columns(shape.width * shape.channels);
    const auto add = [](Totals& to, const Totals& part) {
        to = {{to.sum.low + part.sum.low, to.sum.high + part.sum.high},
              to.magnitudes + part.magnitudes,
              to.low_bits + part.low_bits,
              to.open || part.open};
    };
    const Array table = make_array(dtype, shape, [&](Index at) -> Sample {
        Totals& row = left[at.channel];
        Totals& all = columns[at.x * shape.channels + at.channel];
        if (at.y == 0 || at.x == 0) {
            row = all = {};
            return 0;
        }
        const Sample& sample = x[{at.y - 1, at.x - 1, at.channel, at.item}];
        const Sample value = squares ? square(sample) : sample;
        const bool open = sample.is_anything() || (!is_float(dtype) && !sample.is_exact());
        const std::uint64_t bits = is_float(dtype) || open ? 0 : static_cast<std::int64_t>(sample.low);
        add(row, {value, std::isfinite(value.high) ? std::abs(value.high) : 0, squares ? bits * bits : bits, open});
        add(all, row);
        if (all.open || all.magnitudes > highest(DType::f64) / 2 ||
            std::isnan(all.sum.low) != std::isnan(all.sum.high)) {
            return Sample::anything();
        }
        if (!is_float(dtype)) {
            return decode(dtype, reinterpret_cast<const std::byte*>(&all.low_bits));
        }
        const Number slack = !is_float(x.dtype) && all.magnitudes < 0x1p53 ? 0 : agreement * all.magnitudes;
        return {all.sum.low - slack, all.sum.high + slack};
    });
    return cast(table, dtype);
}

}  // namespace pixfuse::test::reference
