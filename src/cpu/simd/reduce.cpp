// The loops that fold a tile, or each of its rows, into a total.

#define HWY_TARGET_INCLUDE "cpu/simd/reduce.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/accumulators-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class S, Fold Kind, class Tally>
HWY_FLATTEN void summarize(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    new (registers[step.result] + summary_offset(Kind)) auto(total_of<Tally>(S::of(step, registers), count, ahead));
}

template <class S, class First, class Second>
HWY_FLATTEN void summarize_pair(const Step& step, std::byte* const* registers, std::size_t count,
                                const std::byte* ahead) {
    const S samples = S::of(step, registers);
    const bool few = count < hn::Lanes(typename First::D());
    First first;
    Second second;
    if (!few) {
        add_vectors(samples, count, ahead, first, second);
    }
    std::byte* out = registers[step.result];
    new (out) auto(few ? add_samples<First>(samples, count) : first.total());
    new (out + summary_offset(Fold::max)) auto(few ? add_samples<Second>(samples, count) : second.total());
}

/// A tile's moments are taken about its own first sample.
template <class T, bool Masked>
HWY_FLATTEN void moments(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    const Tag<double> d;
    const auto samples = Samples<T, Masked>::of(step, registers);
    auto& out = *new (registers[step.result]) ir::PivotMoments{.count = static_cast<double>(count)};
    std::size_t first = 0;
    if constexpr (Masked) {
        const std::uint8_t* mask = samples.mask;
        out.count = static_cast<double>(
            total_of<CountAccumulator<std::uint8_t>>(Samples<std::uint8_t>{mask, {}, {}}, count, mask));
        if (out.count == 0) {
            return;
        }
        first = std::find_if(mask, mask + count, [](std::uint8_t byte) { return byte != 0; }) - mask;
    }
    const T centre = std::isfinite(samples.values[first]) ? samples.values[first] : 0;
    out.pivot = centre;
    if (count < hn::Lanes(d)) {
        for (std::size_t i = 0; i < count; ++i) {
            const double offset = samples.at(i, centre) - out.pivot;
            out.sum += offset;
            out.squares += offset * offset;
        }
        return;
    }
    const auto pivot = hn::Set(d, out.pivot);
    SumAccumulator<double> sum;
    SquaresAccumulator<double> squares;
    each_sample(d, samples, count, ahead, [&](int k, auto vector) PIXFUSE_LAMBDA {
        const auto offset = hn::Sub(vector(pivot), pivot);
        sum.add(k, offset);
        squares.add(k, offset);
    });
    out.sum = sum.total();
    out.squares = squares.total();
}

template <class T, class S>
Loop sums(Fold fold, bool pair) {
    if constexpr (is_real<T> || (std::is_unsigned_v<T> && sizeof(T) <= 2)) {
        if (pair || fold == Fold::sqr_sum) {
            return pair ? &summarize_pair<S, SumAccumulator<T>, SquaresAccumulator<T>>
                        : &summarize<S, Fold::sqr_sum, SquaresAccumulator<T>>;
        }
    }
    if constexpr (std::is_same_v<T, std::int8_t>) {
        return nullptr;
    } else {
        return &summarize<S, Fold::sum, SumAccumulator<T>>;
    }
}

template <class T, bool Masked>
Loop typed_summary(Fold fold, bool pair, bool of_distance) {
    using S = Samples<T, Masked>;
    using Min = ExtremeAccumulator<T, false>;
    using Max = ExtremeAccumulator<T, true>;
    if (of_distance) {
        if constexpr (std::is_same_v<T, float> || (std::is_unsigned_v<T> && sizeof(T) <= 2)) {
            using Distances = Samples<T, Masked, true>;
            if (fold == Fold::max || share_loop(fold, Fold::sum)) {
                return fold == Fold::max ? &summarize<Distances, Fold::max, Max> : sums<T, Distances>(fold, pair);
            }
        }
        return nullptr;
    }
    switch (fold) {
        case Fold::min:
        case Fold::max:
            if (pair) {
                return &summarize_pair<S, Min, Max>;
            }
            return fold == Fold::min ? &summarize<S, Fold::min, Min> : &summarize<S, Fold::max, Max>;
        case Fold::count:
            using Bits = std::conditional_t<is_real<T>, T, hwy::MakeUnsigned<T>>;
            return &summarize<Samples<Bits>, Fold::count, CountAccumulator<Bits>>;
        case Fold::moments:
            return &moments<std::conditional_t<is_real<T>, T, double>, Masked>;
        default:
            return sums<T, S>(fold, pair);
    }
}

Loop summary_loop(Fold fold, bool pair, Summarized samples) {
    return visit(samples.dtype, [&]<class T>(T) {
        return (samples.masked ? typed_summary<T, true> : typed_summary<T, false>)(fold, pair, samples.distance);
    });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, summary_loop, (Fold fold, bool pair, Summarized samples), (fold, pair, samples));
