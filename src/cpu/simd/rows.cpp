// The loops that fold a tile, or each of its rows, into a total.

#include "cpu/simd/config.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/rows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/accumulators-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

// Unrolled, these loops take minutes to compile with the address sanitizer. On the one-lane target, GCC 12's vectoriser
// drops terms from their sums of integers.
#ifdef __SANITIZE_ADDRESS__
constexpr bool unrolls = false;
#else
constexpr bool unrolls = PIXFUSE_SIMD;
#endif

/// Samples as `Summarized` describes them.
template <class T, bool Masked = false, bool Distance = false>
struct Samples {
    static HWY_INLINE Samples of(const Step& step, std::byte* const* registers) {
        return {reinterpret_cast<const T*>(registers[step.operands[0]]),
                reinterpret_cast<const T*>(registers[step.operands[1]]),
                reinterpret_cast<const std::uint8_t*>(registers[step.operands[Distance ? 2 : 1]])};
    }

    [[nodiscard]] HWY_INLINE T at(std::size_t i, T neutral) const {
        if (Masked && mask[i] == 0) {
            return neutral;
        }
        if constexpr (Distance) {
            return static_cast<T>(std::abs(values[i] - others[i]));
        } else {
            return values[i];
        }
    }

    template <class D>
    [[nodiscard]] HWY_INLINE hn::Vec<D> at(D d, std::size_t i, hn::Vec<D> neutral) const {
        const hn::Rebind<T, D> own;
        auto v = hn::LoadU(own, values + i);
        if constexpr (Distance) {
            v = distance(v, hn::LoadU(own, others + i));
        }
        if constexpr (Masked) {
            return hn::IfThenElse(tally::selected(d, mask + i), widen(d, v), neutral);
        } else {
            return widen(d, v);
        }
    }

    const T* values;
    const T* others;
    const std::uint8_t* mask;
};

/// Calls `add(k, vector)` with each vector of `count` samples, which are at least one vector. `vector(neutral)` gives
/// it with `neutral` in the lanes that the mask excludes, and in those that an earlier vector had.
template <class D, class S, class F>
HWY_INLINE void each_sample(D d, S samples, std::size_t count, [[maybe_unused]] const void* ahead, F add) {
    [[maybe_unused]] constexpr std::size_t size = sizeof(*samples.values);
    const std::size_t lanes = hn::Lanes(d);
    const auto vector_at = [&](std::size_t i) PIXFUSE_LAMBDA {
        return [=](hn::Vec<D> neutral) PIXFUSE_LAMBDA { return samples.at(d, i, neutral); };
    };
    std::size_t i = 0;
    if constexpr (unrolls) {
        for (; i + 4 * lanes <= count; i += 4 * lanes) {
            for (std::size_t line = 0; line < 4 * lanes * size; line += 64) {
                prefetch(ahead, i * size + line);
            }
            add(0, vector_at(i));
            add(1, vector_at(i + lanes));
            add(2, vector_at(i + 2 * lanes));
            add(3, vector_at(i + 3 * lanes));
        }
    }
    for (; i + lanes <= count; i += lanes) {
        add(0, vector_at(i));
    }
    if (i < count) {
        add(1, [&](hn::Vec<D> neutral) PIXFUSE_LAMBDA {
            return hn::IfThenElse(fresh_lanes(d, i, count), samples.at(d, count - lanes, neutral), neutral);
        });
    }
}

template <class S, class... Tally>
HWY_INLINE void add_vectors(S samples, std::size_t count, const void* ahead, Tally&... tallies) {
    const std::common_type_t<typename Tally::D...> d;
    each_sample(d, samples, count, ahead,
                [&](int k, auto vector) PIXFUSE_LAMBDA { (tallies.add(k, vector(splat(d, Tally::neutral))), ...); });
}

/// For fewer samples than fill a vector.
template <class Tally, class S>
HWY_NOINLINE typename Tally::Total add_samples(S samples, std::size_t count) {
    typename Tally::Total total = Tally::neutral;
    for (std::size_t i = 0; i < count && i + 1 < hn::MaxLanes(typename Tally::D()); ++i) {
        total = Tally::add_sample(total, samples.at(i, Tally::neutral));
    }
    return total;
}

template <class Tally, class S>
HWY_INLINE typename Tally::Total total_of(S samples, std::size_t count, const void* ahead) {
    if (count < hn::Lanes(typename Tally::D())) {
        return add_samples<Tally>(samples, count);
    }
    Tally tally;
    add_vectors(samples, count, ahead, tally);
    return tally.total();
}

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
        out.count =
            static_cast<double>(total_of<tally::Count<std::uint8_t>>(Samples<std::uint8_t>{mask, {}, {}}, count, mask));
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
    tally::Sum<double> sum;
    tally::Squares<double> squares;
    each_sample(d, samples, count, ahead, [&](int k, auto vector) PIXFUSE_LAMBDA {
        const auto offset = hn::Sub(vector(pivot), pivot);
        sum.add(k, offset);
        squares.add(k, offset);
    });
    out.sum = sum.total();
    out.squares = squares.total();
}

template <class Tally, class T>
HWY_FLATTEN void fold_rows(const void* tile, std::size_t rows, std::size_t columns, void* row_totals,
                           const void* ahead) {
    auto* totals = static_cast<typename Tally::Total*>(row_totals);
    for (std::size_t y = 0; y < rows; ++y) {
        const Samples<T> row{static_cast<const T*>(tile) + y * columns, {}, {}};
        const auto total = total_of<Tally>(row, columns, static_cast<const T*>(ahead) + y * columns);
        if constexpr (std::is_same_v<Tally, tally::Sum<T>>) {
            totals[y] += total;
        } else {
            totals[y] = Tally::add_sample(totals[y], total);
        }
    }
}

template <class T>
std::size_t find(const void* tile, const std::uint8_t* mask, std::size_t count, const void* value) {
    const Tag<T> d;
    const auto* samples = static_cast<const T*>(tile);
    const T wanted = *static_cast<const T*>(value);
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
        const auto v = hn::LoadU(d, samples + i);
        auto found = hn::Eq(v, hn::Set(d, wanted));
        if constexpr (is_real<T>) {
            found = hn::Or(found, hn::IsNaN(v));
        }
        if (mask != nullptr) {
            found = hn::And(found, tally::selected(d, mask + i));
        }
        if (!hn::AllFalse(d, found)) {
            return i + hn::FindKnownFirstTrue(d, found);
        }
    }
    while (i < count && ((samples[i] != wanted && !std::isnan(samples[i])) || (mask != nullptr && mask[i] == 0))) {
        ++i;
    }
    return i;
}

template <class T, class S>
Loop sums(Fold fold, bool pair) {
    if constexpr (is_real<T> || (std::is_unsigned_v<T> && sizeof(T) <= 2)) {
        if (pair || fold == Fold::sqr_sum) {
            return pair ? &summarize_pair<S, tally::Sum<T>, tally::Squares<T>>
                        : &summarize<S, Fold::sqr_sum, tally::Squares<T>>;
        }
    }
    if constexpr (std::is_same_v<T, std::int8_t>) {
        return nullptr;
    } else {
        return &summarize<S, Fold::sum, tally::Sum<T>>;
    }
}

template <class T, bool Masked>
Loop typed_summary(Fold fold, bool pair, bool of_distance) {
    using S = Samples<T, Masked>;
    using Min = tally::Extreme<T, false>;
    using Max = tally::Extreme<T, true>;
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
            return &summarize<Samples<Bits>, Fold::count, tally::Count<Bits>>;
        case Fold::moments:
            return &moments<std::conditional_t<is_real<T>, T, double>, Masked>;
        default:
            return sums<T, S>(fold, pair);
    }
}

Loop choose_summary(Fold fold, bool pair, Summarized samples) {
    return visit(samples.dtype, [&]<class T>(T) {
        return (samples.masked ? typed_summary<T, true> : typed_summary<T, false>)(fold, pair, samples.distance);
    });
}

FoldLoop choose_row_fold(Fold fold, DType dtype) {
    return visit(dtype, [&]<class T>(T) -> FoldLoop {
        if (fold != Fold::sum) {
            return fold == Fold::min ? &fold_rows<tally::Extreme<T, false>, T> : &fold_rows<tally::Extreme<T, true>, T>;
        }
        if constexpr (std::is_same_v<T, std::int8_t>) {
            return nullptr;
        } else {
            return &fold_rows<tally::Sum<T>, T>;
        }
    });
}

FindLoop choose_find(DType dtype) {
    return visit(dtype, []<class T>(T) -> FindLoop { return &find<T>; });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_summary);
HWY_EXPORT(choose_row_fold);
HWY_EXPORT(choose_find);

Loop summary_loop(Fold fold, bool pair, Summarized samples) {
    return HWY_DYNAMIC_DISPATCH(choose_summary)(fold, pair, samples);
}

FoldLoop row_fold(Fold fold, DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_row_fold)(fold, dtype); }

FindLoop find_loop(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_find)(dtype); }

}  // namespace pixfuse::cpu
#endif
