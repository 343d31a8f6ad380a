// The loops that reduce a tile, or each of its rows, into a total.

#define HWY_TARGET_INCLUDE "cpu/simd/reduce.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/accumulators-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class S, Reduction Kind, class Accumulator>
HWY_FLATTEN void reduce(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    new (registers[step.result] + total_offset(Kind)) auto(total_of<Accumulator>(S::of(step, registers), count, ahead));
}

template <class S, class First, class Second>
HWY_FLATTEN void reduce_pair(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    const S samples = S::of(step, registers);
    const bool few = count < hn::Lanes(typename First::D());
    First first;
    Second second;
    if (!few) {
        add_vectors(samples, count, ahead, first, second);
    }
    std::byte* out = registers[step.result];
    new (out) auto(few ? add_samples<First>(samples, count) : first.total());
    new (out + total_offset(Reduction::max)) auto(few ? add_samples<Second>(samples, count) : second.total());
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
Loop sums(Reduction reduction, bool pair) {
    if constexpr (is_real<T> || (std::is_unsigned_v<T> && sizeof(T) <= 2)) {
        if (pair || reduction == Reduction::sqr_sum) {
            return pair ? &reduce_pair<S, SumAccumulator<T>, SquaresAccumulator<T>>
                        : &reduce<S, Reduction::sqr_sum, SquaresAccumulator<T>>;
        }
    }
    if constexpr (std::is_same_v<T, std::int8_t>) {
        return nullptr;
    } else {
        return &reduce<S, Reduction::sum, SumAccumulator<T>>;
    }
}

template <class T, bool Masked>
Loop typed_total(Reduction reduction, bool pair, bool of_distance) {
    using S = Samples<T, Masked>;
    using Min = ExtremeAccumulator<T, false>;
    using Max = ExtremeAccumulator<T, true>;
    if (of_distance) {
        if constexpr (std::is_same_v<T, float> || (std::is_unsigned_v<T> && sizeof(T) <= 2)) {
            using Distances = Samples<T, Masked, true>;
            if (reduction == Reduction::max || share_loop(reduction, Reduction::sum)) {
                return reduction == Reduction::max ? &reduce<Distances, Reduction::max, Max>
                                                   : sums<T, Distances>(reduction, pair);
            }
        }
        return nullptr;
    }
    switch (reduction) {
        case Reduction::min:
        case Reduction::max:
            if (pair) {
                return &reduce_pair<S, Min, Max>;
            }
            return reduction == Reduction::min ? &reduce<S, Reduction::min, Min> : &reduce<S, Reduction::max, Max>;
        case Reduction::count:
            using Bits = std::conditional_t<is_real<T>, T, hwy::MakeUnsigned<T>>;
            return &reduce<Samples<Bits>, Reduction::count, CountAccumulator<Bits>>;
        case Reduction::moments:
            return &moments<std::conditional_t<is_real<T>, T, double>, Masked>;
        default:
            return sums<T, S>(reduction, pair);
    }
}

Loop total_loop(Reduction reduction, bool pair, Reduced samples) {
    return visit(samples.dtype, [&]<class T>(T) {
        return (samples.masked ? typed_total<T, true> : typed_total<T, false>)(reduction, pair, samples.distance);
    });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, total_loop, (Reduction reduction, bool pair, Reduced samples), (reduction, pair, samples));
