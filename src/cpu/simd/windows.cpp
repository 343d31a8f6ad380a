#include "cpu/simd/windows.hpp"

#include "cpu/simd/config.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/windows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class V>
HWY_INLINE V fused(V a, V b, V c) {
    if constexpr (PIXFUSE_SIMD) {
        return hn::MulAdd(a, b, c);
    } else {
        return hn::Set(hn::DFromV<V>(), std::fma(hn::GetLane(a), hn::GetLane(b), hn::GetLane(c)));
    }
}

template <class D>
HWY_INLINE hn::Vec<D> get(D d, const std::byte* line, std::ptrdiff_t x) {
    return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(line) + x);
}

template <class V>
HWY_INLINE void put(V v, void* line, std::size_t x) {
    hn::StoreU(v, hn::DFromV<V>(), static_cast<hn::TFromV<V>*>(line) + x);
}

template <class To, class V>
HWY_INLINE auto rounded_to(V v) {
    const hn::Rebind<To, hn::DFromV<V>> d;
    if constexpr (!PIXFUSE_SIMD) {
        return splat(d, hn::GetLane(v));  // Its `DemoteTo` makes an infinity finite.
    } else if constexpr (sizeof(To) < sizeof(hn::TFromV<V>)) {
        return hn::DemoteTo(d, v);
    } else {
        return widen(d, v);
    }
}

template <class T>
void weigh(const std::byte* const* lines, const void* taps, int side, std::size_t count, void* out) {
    const Tag<T> d;
    const std::size_t lanes = hn::Lanes(d);
    const std::size_t last = HWY_MAX(count, 4 * lanes) - 4 * lanes;
    for (std::size_t next = 0; next < count; next += 4 * lanes) {
        const std::size_t x = HWY_MIN(next, last);
        auto first = hn::Zero(d);
        auto second = first;
        auto third = first;
        auto fourth = first;
        for (int t = 0; t < side; ++t) {
            const auto tap = hn::Set(d, static_cast<const T*>(taps)[t]);
            const T* samples = reinterpret_cast<const T*>(lines[t]) + x;
            first = fused(tap, hn::LoadU(d, samples), first);
            second = fused(tap, hn::LoadU(d, samples + lanes), second);
            third = fused(tap, hn::LoadU(d, samples + 2 * lanes), third);
            fourth = fused(tap, hn::LoadU(d, samples + 3 * lanes), fourth);
        }
        put(first, out, x);
        put(second, out, x + lanes);
        put(third, out, x + 2 * lanes);
        put(fourth, out, x + 3 * lanes);
    }
}

/// The sums of `side` neighbours along a line, for one vector after another.
template <class T>
class RunningSum {
public:
    using V = hn::Vec<Tag<T>>;

    HWY_INLINE RunningSum(const std::byte* line, int side) : line_(line), reach_(side - 1) {
        V total = hn::Zero(d);
        for (int x = 0; x < reach_; x += lanes) {
            total = hn::Add(total, hn::IfThenElseZero(hn::FirstN(d, reach_ - x), get(d, line, x)));
        }
        // `SumOfLanes` adds u32 as signed on AVX-512, and a wide window of squares passes 2^31.
        carry_ = lanes_of(scan<1>(total), hn::Set(indices, lanes - 1));
    }

    HWY_INLINE V next(std::ptrdiff_t x) {
        const V steps = scan<1>(hn::Sub(get(d, line_, x + reach_), get(d, line_, x - 1)));
        const V sums = hn::Add(carry_, steps);
        carry_ = hn::Add(carry_, lanes_of(steps, hn::Set(indices, lanes - 1)));
        return sums;
    }

private:
    static constexpr Tag<T> d{};
    static constexpr hn::RebindToSigned<Tag<T>> indices{};
    static constexpr int lanes = hn::MaxLanes(d);

    template <class I>
    static HWY_INLINE V lanes_of(V v, I which) {
        return hn::TableLookupLanes(v, hn::IndicesFromVec(d, which));
    }

    template <int Shift>
    static HWY_INLINE V scan(V v) {
        if constexpr (Shift < lanes) {
            const V earlier = lanes_of(v, hn::And(hn::Iota(indices, lanes - Shift), hn::Set(indices, lanes - 1)));
            return scan<2 * Shift>(hn::Add(v, hn::IfThenZeroElse(hn::FirstN(d, Shift), earlier)));
        } else {
            return v;
        }
    }

    V carry_;
    const std::byte* line_;
    int reach_;
};

template <class Sample, class T, bool Deviation>
void slide(const void* entering, const void* leaving, std::size_t count, Sums columns) {
    const Tag<T> d;
    for (std::size_t x = 0; x < count; x += hn::Lanes(d)) {
        const auto in = load_as(d, static_cast<const Sample*>(entering) + x);
        const auto out = load_as(d, static_cast<const Sample*>(leaving) + x);
        const auto change = hn::Sub(in, out);
        put(hn::Add(get(d, columns.values, x), change), columns.values, x);
        if constexpr (Deviation) {
            put(hn::Add(get(d, columns.squares, x), hn::Mul(change, hn::Add(in, out))), columns.squares, x);
        }
    }
}

template <class T, bool Deviation>
void finish_exact(Sums columns, int side, std::size_t count, BoxResults results) {
    const Tag<T> d;
    const hn::Rebind<float, Tag<T>> df;
    const auto inverse = hn::Set(df, 1 / static_cast<float>(results.area));
    RunningSum<T> sums(columns.values, side);
    RunningSum<T> squares(columns.squares, Deviation ? side : 1);
    for (std::size_t x = 0; x < count; x += hn::Lanes(d)) {
        // The sums cannot step back to end with the row, so a last vector that is not full is written in part.
        const auto write = [&](auto v, void* line) PIXFUSE_LAMBDA {
            if (!PIXFUSE_SIMD || HWY_LIKELY(x + hn::Lanes(d) <= count)) {
                put(v, line, x);
            } else {
                std::array<float, hn::MaxLanes(df)> rest;
                put(v, rest.data(), 0);
                std::copy_n(rest.data(), count - x, static_cast<float*>(line) + x);
            }
        };
        const auto sum = sums.next(x);
        const auto nearest = hn::NearestInt(hn::Mul(rounded_to<float>(sum), inverse));
        const auto pivot = widen(d, nearest);
        const auto excess = hn::Sub(sum, hn::Mul(pivot, splat(d, results.area)));
        const auto rest = rounded_to<float>(excess);
        if (results.mean != nullptr) {
            write(fused(rest, inverse, widen(df, nearest)), results.mean);
        }
        if constexpr (Deviation) {
            const auto about = rounded_to<float>(hn::Sub(squares.next(x), hn::Mul(pivot, hn::Add(sum, excess))));
            if (results.deviation != nullptr) {
                const auto spread = fused(about, splat(df, results.area), hn::Neg(hn::Mul(rest, rest)));
                write(hn::Mul(hn::Sqrt(spread), inverse), results.deviation);
            }
        }
    }
}

template <class Sample>
void choose_pivots(const void* row, std::size_t count, double* pivots) {
    const Tag<double> d;
    for (std::size_t x = 0; x < count; x += hn::Lanes(d)) {
        const auto sample = load_as(d, static_cast<const Sample*>(row) + x);
        put(hn::IfThenElseZero(hn::IsFinite(sample), sample), pivots, x);
    }
}

template <class Sample, bool Deviation, bool Joins>
void add_and_join(const void* row, const double* pivots, std::size_t count, Sums from, Sums to, Sums other, Sums both) {
    const Tag<double> d;
    for (std::size_t x = 0; x < count; x += hn::Lanes(d)) {
        const auto write = [&](auto sum, std::byte* Sums::* line) PIXFUSE_LAMBDA {
            put(sum, to.*line, x);
            if constexpr (Joins) {
                put(hn::Add(sum, get(d, other.*line, x)), both.*line, x);
            }
        };
        auto distance = load_as(d, static_cast<const Sample*>(row) + x);
        if constexpr (Deviation) {
            distance = hn::Sub(distance, hn::LoadU(d, pivots + x));
            write(hn::MulAdd(distance, distance, get(d, from.squares, x)), &Sums::squares);
        }
        write(hn::Add(get(d, from.values, x), distance), &Sums::values);
    }
}

/// One vector of windows, as spans are added to it.
template <bool Deviation>
struct Gathered {
    static constexpr Tag<double> d{};

    HWY_INLINE Gathered(Sums first, const double* pivots, std::size_t x)
        : values(get(d, first.values, x)),
          squares(Deviation ? get(d, first.squares, x) : values),
          pivot(hn::LoadU(d, pivots + x)) {}

    HWY_INLINE void add(const Span& span, const double* pivots, std::size_t x) {
        auto sum = get(d, span.sums.values, x);
        if constexpr (Deviation) {
            const auto shift = hn::Sub(hn::LoadU(d, pivots + x), pivot);
            const auto moved = hn::MulAdd(hn::Set(d, span.area), shift, sum);
            squares = hn::Add(squares, hn::MulAdd(shift, hn::Add(sum, moved), get(d, span.sums.squares, x)));
            sum = moved;
        }
        values = hn::Add(values, sum);
    }

    HWY_INLINE void write(Sums to, std::size_t x) const {
        put(values, to.values, x);
        if constexpr (Deviation) {
            put(squares, to.squares, x);
        }
    }

    hn::Vec<Tag<double>> values, squares, pivot;
};

template <bool Deviation>
void add_spans(const Span* spans, int terms, const double* pivots, std::size_t count, Sums to) {
    const std::size_t lanes = hn::Lanes(Tag<double>());
    for (std::size_t x = 0; x < count; x += 4 * lanes) {
        const auto start = [&](std::size_t i)
                               PIXFUSE_LAMBDA { return Gathered<Deviation>(spans->sums, pivots, x + i * lanes); };
        Gathered<Deviation> windows[] = {start(0), start(1), start(2), start(3)};
        for (const Span* span = spans + 1; span != spans + terms; ++span) {
            HWY_UNROLL(4)
            for (std::size_t i = 0; i < 4; ++i) {
                windows[i].add(*span, pivots, x + span->offset + i * lanes);
            }
        }
        HWY_UNROLL(4)
        for (std::size_t i = 0; i < 4; ++i) {
            windows[i].write(to, x + i * lanes);
        }
    }
}

template <class Sample, bool Deviation>
void add_row(const void* row, const double* pivots, std::size_t count, Sums from, Sums to) {
    add_and_join<Sample, Deviation, false>(row, pivots, count, from, to, {}, {});
}

template <class Result, bool Deviation>
void finish_pivoted(Sums windows, const double* pivots, std::size_t count, BoxResults results) {
    const Tag<double> d;
    const auto inverse = hn::Set(d, 1.0 / results.area);
    each_vector(d, count, windows.values, [&](std::size_t x, std::size_t /*offset*/) PIXFUSE_LAMBDA {
        const auto sum = get(d, windows.values, x);
        const auto mean = hn::Mul(sum, inverse);
        if (results.mean != nullptr) {
            put(rounded_to<Result>(Deviation ? hn::Add(hn::LoadU(d, pivots + x), mean) : mean), results.mean, x);
        }
        if (Deviation && results.deviation != nullptr) {
            const auto variance = hn::Mul(hn::NegMulAdd(sum, mean, get(d, windows.squares, x)), inverse);
            const auto deviation = hn::Sqrt(hn::IfThenZeroElse(hn::Lt(variance, hn::Zero(d)), variance));
            put(rounded_to<Result>(deviation), results.deviation, x);
        }
    });
}

WeighLoop choose_weigh(DType sample) { return sample == DType::f32 ? &weigh<float> : &weigh<double>; }

template <bool Deviation>
ExactLoops exact_loops_with(DType sample) {
    return visit(sample, []<class Sample>(Sample) -> ExactLoops {
        if constexpr (sizeof(Sample) <= 2) {
            using T = std::conditional_t<sizeof(Sample) == 1, std::int32_t, double>;
            return {&slide<Sample, T, Deviation>, &finish_exact<T, Deviation>};
        } else {
            return {};
        }
    });
}

ExactLoops choose_exact(DType sample, bool has_deviation) {
    return has_deviation ? exact_loops_with<true>(sample) : exact_loops_with<false>(sample);
}

template <class Sample, bool Deviation>
constexpr PivotedLoops pivoted{&choose_pivots<Sample>, &add_row<Sample, Deviation>,
                               &add_and_join<Sample, Deviation, true>, &add_spans<Deviation>,
                               &finish_pivoted<Sample, Deviation>};

PivotedLoops choose_pivoted(DType sample, bool has_deviation) {
    if (sample == DType::f32) {
        return has_deviation ? pivoted<float, true> : pivoted<float, false>;
    }
    return has_deviation ? pivoted<double, true> : pivoted<double, false>;
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_weigh);
HWY_EXPORT(choose_exact);
HWY_EXPORT(choose_pivoted);

WeighLoop weigh_loop(DType sample) { return HWY_DYNAMIC_DISPATCH(choose_weigh)(sample); }

ExactLoops exact_loops(DType sample, bool has_deviation) {
    return HWY_DYNAMIC_DISPATCH(choose_exact)(sample, has_deviation);
}

PivotedLoops pivoted_loops(DType sample, bool has_deviation) {
    return HWY_DYNAMIC_DISPATCH(choose_pivoted)(sample, has_deviation);
}

}  // namespace pixfuse::cpu
#endif
