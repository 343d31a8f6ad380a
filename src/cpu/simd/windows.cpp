// The loops of weighted windows, and of boxes of floats.

#include "cpu/simd/windows.hpp"

#include "cpu/simd/config.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/windows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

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
HWY_EXPORT(choose_pivoted);

WeighLoops weigh_loops(DType sample) { return HWY_DYNAMIC_DISPATCH(choose_weigh)(sample); }

PivotedLoops pivoted_loops(DType sample, bool has_deviation) {
    return HWY_DYNAMIC_DISPATCH(choose_pivoted)(sample, has_deviation);
}

}  // namespace pixfuse::cpu
#endif
