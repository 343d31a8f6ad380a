// The loops that fold along a row.

#include "cpu/simd/config.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/rows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

/// Gives `add(k, vector, index)` each of `count` samples once, where `count` is at least a vector. `k` counts from 0 to
/// 3, so that four totals can hide the latency of one. Lanes that have no sample hold `neutral`.
template <class D, class T, class F>
HWY_INLINE void each_sample(D d, const T* samples, std::size_t count, hn::Vec<D> neutral, F add) {
    const std::size_t lanes = hn::Lanes(d);
    std::size_t i = 0;
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
        add(0, load_as(d, samples + i), i);
        add(1, load_as(d, samples + i + lanes), i + lanes);
        add(2, load_as(d, samples + i + 2 * lanes), i + 2 * lanes);
        add(3, load_as(d, samples + i + 3 * lanes), i + 3 * lanes);
    }
    for (; i + lanes <= count; i += lanes) {
        add(0, load_as(d, samples + i), i);
    }
    if (i < count) {
        add(1, hn::IfThenElse(fresh_lanes(d, i, count), load_as(d, samples + count - lanes), neutral), count - lanes);
    }
}

template <class D>
struct Accumulators {
    hn::Vec<D> part[4];

    HWY_INLINE Accumulators() : part{hn::Zero(D()), hn::Zero(D()), hn::Zero(D()), hn::Zero(D())} {}

    HWY_INLINE void add(int k, hn::Vec<D> v) { part[k] = hn::Add(part[k], v); }
    HWY_INLINE void add_square(int k, hn::Vec<D> v) { part[k] = hn::MulAdd(v, v, part[k]); }

    [[nodiscard]] HWY_INLINE auto total() const {
        return hn::GetLane(hn::SumOfLanes(D(), hn::Add(hn::Add(part[0], part[1]), hn::Add(part[2], part[3]))));
    }
};

#if PIXFUSE_SIMD
using Shorts = Tag<std::int16_t>;
using Ints = Tag<std::int32_t>;

/// Products of 16-bit lanes, summed in 32-bit ones.
HWY_INLINE hn::Vec<Ints> dot(hn::Vec<Shorts> a, hn::Vec<Shorts> b) {
    auto other = hn::Zero(Ints());
    const auto sum = hn::ReorderWidenMulAccumulate(Ints(), a, b, hn::Zero(Ints()), other);
    return hn::Add(sum, other);
}

/// The low and the high byte of each 16-bit lane.
template <class V>
HWY_INLINE auto bytes_of(V v) {
    const Tag<std::uint16_t> d;
    const auto pairs = hn::BitCast(d, v);
    return std::array{hn::BitCast(Shorts(), hn::And(pairs, splat(d, 0xff))),
                      hn::BitCast(Shorts(), hn::ShiftRight<8>(pairs))};
}
#endif

template <class T>
struct Sum {
    using Total = SumOf<T>;
    static HWY_INLINE Total add(Total total, T sample) { return total + sample; }

    static HWY_INLINE Total add(Total total, const T* samples, std::size_t count) {
        if constexpr (is_real<T> || sizeof(T) == 4 || (!PIXFUSE_SIMD && sizeof(T) < 4)) {
            const Tag<std::conditional_t<is_real<T>, double, std::int64_t>> d;
            Accumulators<std::remove_const_t<decltype(d)>> sums;
            each_sample(d, samples, count, hn::Zero(d),
                        [&](int k, auto v, std::size_t) PIXFUSE_LAMBDA { sums.add(k, v); });
            return total + sums.total();
        } else if constexpr (sizeof(T) == 8) {
            const Tag<T> d;
            Accumulators<Tag<T>> low;
            Accumulators<Tag<T>> high;
            each_sample(d, samples, count, hn::Zero(d), [&](int k, auto v, std::size_t) PIXFUSE_LAMBDA {
                low.add(k, hn::And(v, splat(d, 0xffffffff)));
                high.add(k, hn::ShiftRight<32>(v));
            });
            return total + low.total() + Total{high.total()} * 0x100000000;
#if PIXFUSE_SIMD
        } else if constexpr (sizeof(T) == 1) {
            const Tag<T> d;
            Accumulators<Tag<std::uint64_t>> sums;
            each_sample(d, samples, count, hn::Zero(d),
                        [&](int k, auto v, std::size_t) PIXFUSE_LAMBDA { sums.add(k, hn::SumsOf8(v)); });
            return total + static_cast<Total>(sums.total());
        } else {
            const Tag<T> d;
            using Pairs = hn::RepartitionToWide<Tag<T>>;
            Accumulators<Pairs> sums;
            each_sample(d, samples, count, hn::Zero(d), [&](int k, auto v, std::size_t) PIXFUSE_LAMBDA {
                if constexpr (std::is_signed_v<T>) {
                    sums.add(k, dot(v, splat(d, 1)));
                } else {
                    const auto pairs = hn::BitCast(Pairs(), v);
                    sums.add(k, hn::Add(hn::And(pairs, splat(Pairs(), 0xffff)), hn::ShiftRight<16>(pairs)));
                }
            });
            return total + sums.total();
#endif
        }
    }
};

template <class T>
struct SquareSum {
    using Total = SumOf<T>;
    static HWY_INLINE Total add(Total total, T sample) { return total + Total{sample} * sample; }

    static HWY_INLINE Total add(Total total, const T* samples, std::size_t count) {
        if constexpr (is_real<T>) {
            const Tag<double> d;
            Accumulators<Tag<double>> sums;
            each_sample(d, samples, count, hn::Zero(d),
                        [&](int k, auto v, std::size_t) PIXFUSE_LAMBDA { sums.add_square(k, v); });
            return total + sums.total();
        } else {
#if PIXFUSE_SIMD
            const Tag<T> d;
            Accumulators<Ints> lows;
            Accumulators<Ints> mixed;
            Accumulators<Ints> highs;
            each_sample(d, samples, count, hn::Zero(d), [&](int k, auto v, std::size_t) PIXFUSE_LAMBDA {
                const auto [low, high] = bytes_of(v);
                if constexpr (sizeof(T) == 1) {
                    lows.add(k, hn::Add(dot(low, low), dot(high, high)));
                } else {
                    lows.add(k % 2, dot(low, low));
                    mixed.add(k % 2, dot(low, high));
                    highs.add(k % 2, dot(high, high));
                }
            });
            total += lows.total();
            return sizeof(T) == 1 ? total : total + (Total{mixed.total()} << 9) + (Total{highs.total()} << 16);
#else
            for (std::size_t i = 0; i < count; ++i) {
                total = add(total, samples[i]);
            }
            return total;
#endif
        }
    }
};

/// The extreme of a vector that holds no NaN. Highway 1.0 has none for bytes.
template <bool Largest, class D>
HWY_INLINE hn::TFromD<D> extreme_lane(D d, hn::Vec<D> v) {
    if constexpr (hn::MaxLanes(D()) == 1) {
        return hn::GetLane(v);
    } else if constexpr (sizeof(hn::TFromD<D>) >= 4) {
        return hn::GetLane(Largest ? hn::MaxOfLanes(d, v) : hn::MinOfLanes(d, v));
#if PIXFUSE_SIMD
    } else {
        const hn::Half<D> half;
        return extreme_lane<Largest>(half, extreme<Largest>(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
#endif
    }
}

template <class T, bool Largest>
struct Extreme {
    using Total = T;
    static HWY_INLINE T add(T total, T sample) { return ir::beats<Largest>(sample, total) ? sample : total; }

    static HWY_INLINE T add(T total, const T* samples, std::size_t count) {
        const Tag<T> d;
        const auto none = hn::Set(d, weakest<T, Largest>());
        const auto better = [](auto a, auto b) PIXFUSE_LAMBDA { return Largest ? hn::Max(a, b) : hn::Min(a, b); };
        hn::Vec<Tag<T>> best[4] = {none, none, none, none};
        // A sum stays NaN, whatever `Min` and `Max` make of one.
        Accumulators<Tag<T>> witness;
        each_sample(d, samples, count, none, [&](int k, auto v, std::size_t) PIXFUSE_LAMBDA {
            best[k] = better(best[k], v);
            if constexpr (is_real<T>) {
                witness.add(k, hn::Abs(v));
            }
        });
        if constexpr (is_real<T>) {
            if (std::isnan(witness.total())) {
                return std::numeric_limits<T>::quiet_NaN();
            }
        }
        return add(total, extreme_lane<Largest>(d, better(better(best[0], best[1]), better(best[2], best[3]))));
    }
};

template <class Op, class T>
HWY_FLATTEN void fold_rows(const void* tile, std::size_t rows, std::size_t columns, void* row_totals) {
    const auto* HWY_RESTRICT samples = static_cast<const T*>(tile);
    auto* HWY_RESTRICT totals = static_cast<typename Op::Total*>(row_totals);
    if (columns >= hn::Lanes(Tag<T>())) {
        for (std::size_t y = 0; y < rows; ++y) {
            totals[y] = Op::add(totals[y], samples + y * columns, columns);
        }
        return;
    }
    for (std::size_t x = 0; x < columns; ++x) {
        for (std::size_t y = 0; y < rows; ++y) {
            totals[y] = Op::add(totals[y], samples[y * columns + x]);
        }
    }
}

template <class T>
std::size_t find(const void* tile, std::size_t count, const void* value) {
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
        if (!hn::AllFalse(d, found)) {
            return i + hn::FindKnownFirstTrue(d, found);
        }
    }
    while (samples[i] < wanted || samples[i] > wanted || (std::isnan(wanted) && !std::isnan(samples[i]))) {
        ++i;
    }
    return i;
}

template <class T>
HWY_FLATTEN void deviations(const void* tile, const std::uint8_t* mask, std::size_t count, ir::PivotMoments& moments) {
    const Tag<double> d;
    const auto* samples = static_cast<const T*>(tile);
    if (count < hn::Lanes(d)) {
        for (std::size_t i = 0; i < count; ++i) {
            const double distance = mask == nullptr || mask[i] != 0 ? samples[i] - moments.pivot : 0;
            moments.sum += distance;
            moments.squares += distance * distance;
        }
        return;
    }
    const auto pivot = hn::Set(d, moments.pivot);
    Accumulators<Tag<double>> sums;
    Accumulators<Tag<double>> squares;
    const auto add = [&](int k, auto distance) PIXFUSE_LAMBDA {
        sums.add(k, distance);
        squares.add_square(k, distance);
    };
    if (mask == nullptr) {
        each_sample(d, samples, count, pivot,
                    [&](int k, auto v, std::size_t) PIXFUSE_LAMBDA { add(k, hn::Sub(v, pivot)); });
    } else {
        const Tag<std::uint64_t> du;
        each_sample(d, samples, count, pivot, [&](int k, auto v, std::size_t i) PIXFUSE_LAMBDA {
            const auto excluded = hn::RebindMask(d, hn::Eq(load_as(du, mask + i), hn::Zero(du)));
            add(k, hn::IfThenZeroElse(excluded, hn::Sub(v, pivot)));
        });
    }
    moments.sum += sums.total();
    moments.squares += squares.total();
}

FoldLoop choose_row_fold(Fold fold, DType dtype) {
    return visit(dtype, [&]<class T>(T) -> FoldLoop {
        if (fold == Fold::min || fold == Fold::max) {
            return fold == Fold::min ? &fold_rows<Extreme<T, false>, T> : &fold_rows<Extreme<T, true>, T>;
        }
        if constexpr (is_real<T> || (std::is_unsigned_v<T> && sizeof(T) <= 2)) {
            if (fold == Fold::sqr_sum) {
                return &fold_rows<SquareSum<T>, T>;
            }
        }
        if constexpr (!std::is_same_v<T, std::int8_t>) {
            if (fold == Fold::sum) {
                return &fold_rows<Sum<T>, T>;
            }
        }
        return nullptr;
    });
}

FindLoop choose_find(DType dtype) {
    return visit(dtype, []<class T>(T) -> FindLoop { return &find<T>; });
}

DeviationLoop choose_deviations(DType dtype) { return dtype == DType::f32 ? &deviations<float> : &deviations<double>; }

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_row_fold);
HWY_EXPORT(choose_find);
HWY_EXPORT(choose_deviations);

FoldLoop row_fold(Fold fold, DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_row_fold)(fold, dtype); }

FindLoop find_loop(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_find)(dtype); }

DeviationLoop deviation_loop(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_deviations)(dtype); }

}  // namespace pixfuse::cpu
#endif
