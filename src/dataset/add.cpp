// From pixels to totals. For integers of up to 16 bits the histogram is the only pass, since it implies all the rest.

#include <fmt/format.h>

#include <algorithm>

#include "bins.hpp"
#include "count_samples.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"
#include "totals.hpp"

namespace pixfuse {
namespace {

/// Calls `use(channel, column, value)` on each sample of an s64 image.
template <class Use>
void each_sample(const Image& image, const Use& use) {
    const Image host = image.to(Stream::cpu());
    const Shape shape = host.shape();
    for (int c = 0; c < shape.channels; ++c) {
        const View<const std::int64_t> samples(host.view().channel(c));
        for (std::int64_t item = 0; item < shape.batch; ++item) {
            for (std::int64_t y = 0; y < shape.height; ++y) {
                for (std::int64_t x = 0; x < shape.width; ++x) {
                    use(c, x, samples(y, x, 0, item));
                }
            }
        }
    }
}

/// A batch, copied into one tall image.
Image stacked(const Stream& stream, const Expr& batch) {
    const Image copy(stream, batch.shape(), batch.dtype());
    eval_into(stream, copy, batch);
    AnyView tall = copy.view();
    tall.shape.height *= std::exchange(tall.shape.batch, 1);
    return copy.share(tall);
}

/// Histograms with a bin for each value of the dtype, which add up to that of the whole batch.
Expr histograms(const Stream& stream, const Expr& x, const Expr& mask) {
    const int bins = dataset::value_count(x.dtype());
    const Interval range{0, static_cast<double>(bins)};
    const DType bin_type = size_of(x.dtype()) == 1 ? DType::u8 : DType::u16;
    const Expr bin = x.dtype() == bin_type ? x : cast(x - dataset::lowest_value(x.dtype()), bin_type);
    Expr each = histogram(bin, bins, range, {mask});

    // Many small images would need more memory for a histogram each than for a copy of them all.
    const Shape shape = x.shape();
    const bool is_small = shape.height * shape.width < std::int64_t{4} * bins;
    if (shape.batch == 1 || !is_small || shape.height * shape.batch > INT32_MAX) {
        return each;
    }
    // The second term is always false. It only broadcasts a shared mask over the batch.
    const Expr tall_mask = mask.has_value() ? stacked(stream, (mask != 0) | (channel(bin, 0) < 0)) : Expr();
    return histogram(stacked(stream, bin), bins, range, {tall_mask});
}

std::vector<SparseHistogram> count_each_value(const Stream& stream, const Expr& x, const Expr& mask) {
    const int values = dataset::value_count(x.dtype());
    std::vector<SparseHistogram::Bins> channels(x.shape().channels, {std::vector<SparseHistogram::Bin>(values)});
    const int lowest = dataset::lowest_value(x.dtype());
    each_sample(eval(stream, histograms(stream, x, mask)), [&](int c, std::int64_t bin, std::int64_t count) {
        channels[c].bins[bin] = {bin + lowest, channels[c].bins[bin].count + count};
    });
    return {std::make_move_iterator(channels.begin()), std::make_move_iterator(channels.end())};
}

/// Statistics round to f64, so this adds up row sums, which are exact in s64. Squares are split into 16-bit halves.
void add_exact_sums(const Stream& stream, const Expr& x, const Expr& mask, Totals& totals) {
    const Expr high = x >> 16;
    const Expr low = x & 0xffff;
    const auto by_row = [&](const Expr& term) { return reduce(term, Reduction::sum, Over::width, {.mask = mask}); };
    const auto [plain, highs, mixed, lows] =
        eval(stream, by_row(x), by_row(high * high), by_row(high * low), by_row(low * low));
    const auto add = [&](const Image& rows, ExactSum ChannelTotals::* total, double weight) {
        std::vector<Int128> sums(totals.channels.size());
        each_sample(rows, [&](int c, std::int64_t /*column*/, std::int64_t sum) { sums[c] += sum; });
        for (std::size_t c = 0; c < sums.size(); ++c) {
            totals.channels[c].*total += ExactSum::of_integer(sums[c]) * ExactSum(weight);
        }
    };
    add(plain, &ChannelTotals::sum, 1);
    add(highs, &ChannelTotals::sqr_sum, 0x1p32);
    add(mixed, &ChannelTotals::sqr_sum, 0x1p17);
    add(lows, &ChannelTotals::sqr_sum, 1);
}

/// The extremes of dtypes whose bins are not exact. Also their sums, from each image's moments, if those are not exact.
void add_moments(const Stream& stream, const Expr& x, const Expr& mask, Totals& totals) {
    const auto [moments, extremes] = eval(stream, mean_std(x, {mask}), min_max(x, {mask}));
    const std::vector<double> selected = mask.has_value()
                                             ? eval(stream, count_nonzero(mask)).values()
                                             : std::vector{static_cast<double>(x.shape().height * x.shape().width)};
    const std::vector<double> means = moments.mean.values(), deviations = moments.std.values();
    const std::vector<double> mins = extremes.min.values(), maxes = extremes.max.values();
    const std::size_t channels = totals.channels.size();
    for (std::size_t i = 0; i < means.size(); ++i) {
        const double pixels = selected[i / channels % selected.size()];
        ChannelTotals& channel = totals.channels[i % channels];
        if (pixels == 0) {
            continue;
        }
        dataset::extend(channel, mins[i], maxes[i]);
        if (!has_exact_sums(totals.dtype)) {
            const ExactSum count(pixels), mean(means[i]), deviation(deviations[i]);
            channel.sum += count * mean;
            channel.sqr_sum += count * mean * mean;
            channel.sqr_sum += count * deviation * deviation;
        }
    }
}

/// Fills in the pixels and channels of `totals`. `shifts` has the least shift of each channel's histogram.
void measure(const Stream& stream, const Expr& x, const Expr& mask, const std::vector<int>& shifts, Totals& totals) {
    const Shape shape = x.shape();
    // For a few thousand pixels, 65,536 bins would cost more than the pixels do.
    const bool fills_bins = size_of(x.dtype()) == 1 || shape.samples() / shape.channels > 8192;
    std::vector<SparseHistogram> counted = has_exact_bins(x.dtype()) && fills_bins
                                               ? count_each_value(stream, x, mask)
                                               : dataset::count_samples(stream, x, mask, shifts);
    for (const SparseHistogram::Bin& bin : counted.front().occupied().bins) {
        totals.pixels += bin.count;
    }
    for (int c = 0; c < shape.channels; ++c) {
        if (has_exact_bins(totals.dtype)) {
            totals.channels[c] = dataset::totals_of_counts(std::move(counted[c]));
        } else {
            totals.channels[c].histogram = std::move(counted[c]);
        }
    }
    if (!has_exact_bins(totals.dtype) && totals.pixels > 0) {
        add_moments(stream, x, mask, totals);
        if (has_exact_sums(totals.dtype)) {
            add_exact_sums(stream, x, mask, totals);
        }
    }
}

}  // namespace

void Summary::add(const Stream& stream, const Expr& x, const Selection& selection, SampleMeaning meaning) {
    const Expr& mask = selection.mask;
    if (!x.has_value() || x.is_statistic() || !x.device()) {
        throw InvalidArgument("[Summary.add] x must be an image, not a number or a statistic");
    }
    if (selection.regions.corners.has_value() || selection.regions.image.has_value()) {
        throw InvalidArgument("[Summary.add] it takes a mask but no regions: add a crop for each");
    }
    if (mask.has_value() && mask.shape().batch != 1 && mask.shape().batch != x.shape().batch) {
        throw InvalidArgument(fmt::format("[Summary.add] the mask is a batch of {}, but x is a batch of {}",
                                          mask.shape().batch, x.shape().batch));
    }
    if (x.shape().batch == 0) {
        return;
    }
    try {
        // Building this expression validates the arguments: it throws for bad ones, such as a mask of another size.
        static_cast<void>(sum(x, selection));
        Totals totals{x.dtype(), x.shape().batch, 0, std::vector<ChannelTotals>(x.shape().channels)};
        totals.meaning = dataset::checked(meaning, totals);
        std::vector<int> shifts(totals.channels.size());
        for (const auto& [dtype, its_meaning, by_channel] : new_part().inherited_) {
            if (dtype == totals.dtype && its_meaning == totals.meaning && by_channel.size() == shifts.size()) {
                shifts = std::max(shifts, by_channel);
            }
        }
        measure(stream, x, mask, shifts, totals);
        absorb(std::move(totals));
    } catch (const InvalidArgument& error) {
        throw InvalidArgument(fmt::format("[Summary.add] {}", error.cause()));
    }
}

}  // namespace pixfuse
