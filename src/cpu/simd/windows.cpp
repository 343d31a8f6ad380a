#include "cpu/simd/windows.hpp"

#include "cpu/simd/config.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/windows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/scans-inl.hpp"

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

/// Gives `Vectors` vectors of each of `Rows` lines of results, from `x` on.
template <class T, int Rows, int Vectors>
HWY_INLINE void weigh_block(const std::byte* const* lines, const T* taps, int side, std::size_t x,
                            std::byte* const* out, const std::byte* ahead) {
    const Tag<T> d;
    constexpr std::size_t lanes = hn::MaxLanes(d);
    hn::Vec<Tag<T>> sums[Rows * Vectors];
    HWY_UNROLL(16)
    for (auto& sum : sums) {
        sum = hn::Zero(d);
    }
    for (std::size_t line = 0; line < Vectors * lanes * sizeof(T); line += 64) {
        prefetch(ahead, x * sizeof(T) + line);
    }
    for (int line = 0; line < side + Rows - 1; ++line) {
        hn::Vec<Tag<T>> samples[Vectors];
        HWY_UNROLL(8)
        for (int k = 0; k < Vectors; ++k) {
            samples[k] = get(d, lines[line] + x * sizeof(T), k * lanes);
        }
        HWY_UNROLL(4)
        for (int row = 0; row < Rows; ++row) {
            if (Rows == 1 || static_cast<unsigned>(line - row) < static_cast<unsigned>(side)) {
                const auto tap = hn::Set(d, taps[line - row]);
                HWY_UNROLL(8)
                for (int k = 0; k < Vectors; ++k) {
                    sums[row * Vectors + k] = fused(tap, samples[k], sums[row * Vectors + k]);
                }
            }
        }
    }
    HWY_UNROLL(16)
    for (int i = 0; i < Rows * Vectors; ++i) {
        put(sums[i], out[i / Vectors], x + i % Vectors * lanes);
    }
}

/// It takes 8 sums or more to hide the latency of one.
template <class T, int Rows>
void weigh(const std::byte* const* lines, const void* taps, int side, std::size_t count, std::byte* const* out,
           const std::byte* ahead) {
    constexpr int most = Rows == 1 ? 8 : (HWY_TARGET == HWY_AVX2 ? 2 : 4);
    constexpr int fewest = std::min(most, 4);
    constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());
    std::size_t x = 0;
    for (; most > fewest && x + most * lanes <= count; x += most * lanes) {
        weigh_block<T, Rows, most>(lines, static_cast<const T*>(taps), side, x, out, ahead);
    }
    for (const std::size_t last = HWY_MAX(count, fewest * lanes) - fewest * lanes; x < count; x += fewest * lanes) {
        weigh_block<T, Rows, fewest>(lines, static_cast<const T*>(taps), side, HWY_MIN(x, last), out, ahead);
    }
}

/// The sums of `side` neighbours along a line, for one group of vectors after another.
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
        carry_ = last_lane(running_sums(total));
    }

    HWY_INLINE Abreast<V> next(std::ptrdiff_t x) {
        const auto steps = all_from([&](std::ptrdiff_t i) PIXFUSE_LAMBDA {
            return hn::Sub(get(d, line_, x + i + reach_), get(d, line_, x + i - 1));
        });
        return for_all(
            [&](V sums) PIXFUSE_LAMBDA {
                const V before = carry_;
                carry_ = hn::Add(before, last_lane(sums));
                return hn::Add(before, sums);
            },
            running_sums(steps));
    }

private:
    static constexpr Tag<T> d{};
    static constexpr int lanes = hn::MaxLanes(d);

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

/// Writes those of the vectors' lanes that lie before `count`.
template <class V>
HWY_INLINE void put_all(const Abreast<V>& vectors, void* line, std::size_t x, std::size_t count) {
    constexpr std::size_t lanes = hn::MaxLanes(hn::DFromV<V>());
    // The sums cannot step back to end with the row, so the last ones are written in part.
    std::array<float, abreast * lanes> rest;
    const bool whole = x + rest.size() <= count;
    float* out = whole ? static_cast<float*>(line) + x : rest.data();
    HWY_UNROLL(4)
    for (int k = 0; k < abreast; ++k) {
        put(vectors.each[k], out, k * lanes);
    }
    if (HWY_UNLIKELY(!whole)) {
        std::copy_n(rest.data(), count - x, static_cast<float*>(line) + x);
    }
}

/// With `Unsigned`, the sums use all 32 bits.
template <class T, bool Deviation, bool Unsigned>
HWY_FLATTEN void finish_exact(Sums columns, int side, std::size_t count, BoxResults results) {
    const Tag<T> d;
    const hn::Rebind<float, Tag<T>> df;
    using V = hn::Vec<Tag<T>>;
    using F = hn::Vec<decltype(df)>;
    const F inverse = hn::Set(df, 1 / static_cast<float>(results.area));
    // A sum with this has no room for a fraction, so it rounds half to even.
    const F rounder = hn::Set(df, 1.5F * hwy::MantissaEnd<float>());
    const auto to_float = [](V v) PIXFUSE_LAMBDA { return rounded_to<float>(v); };
    const auto nearest_to = [&](V sum) PIXFUSE_LAMBDA {
        F real = to_float(sum);
        if constexpr (Unsigned) {
            const V high = hn::And(hn::ShiftRight<16>(sum), splat(d, 0xffff));
            real = fused(to_float(high), splat(df, 0x10000), to_float(hn::And(sum, splat(d, 0xffff))));
        }
        return hn::Add(hn::Mul(real, inverse), rounder);
    };
    const auto pivot_of = [&](F rounded) PIXFUSE_LAMBDA {
        const hn::RebindToSigned<decltype(df)> di;
        return widen(d, hn::Sub(hn::BitCast(di, rounded), hn::BitCast(di, rounder)));
    };
    const auto excess_of = [&](V sum, V pivot)
                               PIXFUSE_LAMBDA { return hn::Sub(sum, hn::Mul(pivot, splat(d, results.area))); };
    const auto mean_of = [&](F rest, F rounded)
                             PIXFUSE_LAMBDA { return fused(rest, inverse, hn::Sub(rounded, rounder)); };
    const auto about_pivot = [&](V square, V pivot, V sum, V excess) PIXFUSE_LAMBDA {
        return to_float(hn::Sub(square, hn::Mul(pivot, hn::Add(sum, excess))));
    };
    const auto deviation_of = [&](F about, F rest) PIXFUSE_LAMBDA {
        return hn::Mul(hn::Sqrt(fused(about, splat(df, results.area), hn::Neg(hn::Mul(rest, rest)))), inverse);
    };
    RunningSum<T> sums(columns.values, side);
    RunningSum<T> squares(columns.squares, Deviation ? side : 1);
    const std::size_t length = abreast * hn::Lanes(d);
    for (std::size_t x = 0; x < count; x += length) {
        for (std::size_t line = 0; line < length * sizeof(float); line += 64) {
            prefetch(results.ahead, x * sizeof(float) + line);
        }
        const auto sum = sums.next(x);
        const auto rounded = for_all(nearest_to, sum);
        const auto pivot = for_all(pivot_of, rounded);
        const auto excess = for_all(excess_of, sum, pivot);
        const auto rest = for_all(to_float, excess);
        if (results.mean != nullptr) {
            put_all(for_all(mean_of, rest, rounded), results.mean, x, count);
        }
        if (Deviation && results.deviation != nullptr) {
            const auto about = for_all(about_pivot, squares.next(x), pivot, sum, excess);
            put_all(for_all(deviation_of, about, rest), results.deviation, x, count);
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
        prefetch(results.ahead, x * sizeof(Result));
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

WeighLoops choose_weigh(DType sample) {
    return sample == DType::f32 ? WeighLoops{&weigh<float, weighed_rows>, &weigh<float, 1>}
                                : WeighLoops{&weigh<double, weighed_rows>, &weigh<double, 1>};
}

template <bool Deviation>
ExactLoops exact_loops_with(DType sample) {
    return visit(sample, []<class Sample>(Sample) -> ExactLoops {
        if constexpr (sizeof(Sample) <= 2) {
            using T = std::conditional_t<sizeof(Sample) == 1 || !Deviation, std::int32_t, double>;
            constexpr bool is_unsigned = std::is_same_v<Sample, std::uint16_t> && !Deviation;
            return {&slide<Sample, T, Deviation>, &finish_exact<T, Deviation, is_unsigned>};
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

WeighLoops weigh_loops(DType sample) { return HWY_DYNAMIC_DISPATCH(choose_weigh)(sample); }

ExactLoops exact_loops(DType sample, bool has_deviation) {
    return HWY_DYNAMIC_DISPATCH(choose_exact)(sample, has_deviation);
}

PivotedLoops pivoted_loops(DType sample, bool has_deviation) {
    return HWY_DYNAMIC_DISPATCH(choose_pivoted)(sample, has_deviation);
}

}  // namespace pixfuse::cpu
#endif
