// The loops of boxes of 8- and 16-bit samples.

#define HWY_TARGET_INCLUDE "cpu/window/exact_boxes.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/prefix_sums-inl.hpp"
#include "cpu/window/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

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
        // A few neighbours are quicker to add up than a running sum is.
        if (reach_ == 2 || reach_ == 4) {
            return all_from([&](std::ptrdiff_t i) PIXFUSE_LAMBDA {
                const auto at = [&](int k) PIXFUSE_LAMBDA { return get(d, line_, x + i + k); };
                const V three = hn::Add(hn::Add(at(0), at(1)), at(2));
                return reach_ == 2 ? three : hn::Add(three, hn::Add(at(3), at(4)));
            });
        }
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
        prefetch(results.ahead, x * sizeof(float), length * sizeof(float));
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

ExactLoops exact_loops(DType sample, bool has_deviation) {
    return has_deviation ? exact_loops_with<true>(sample) : exact_loops_with<false>(sample);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(ExactLoops, exact_loops, (DType sample, bool has_deviation), (sample, has_deviation));
