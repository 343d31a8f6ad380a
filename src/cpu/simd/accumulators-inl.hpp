// Running totals of vectors. Highway includes this file once for each target.
//
// An accumulator takes vectors of type `D`, whose lanes hold `neutral` where they have no sample, through `add(k,
// vector)`. `k` is from 0 to 3, so that four totals can hide the latency of one. `add_sample` is the same for one
// sample.

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {

template <class D>
HWY_INLINE hn::Mask<D> selected(D d, const std::uint8_t* mask) {
    const hn::RebindToUnsigned<D> du;
    return hn::RebindMask(d, hn::Ne(load_as(du, mask), hn::Zero(du)));
}

// NOLINTBEGIN(modernize-use-equals-default): GCC compiles a defaulted constructor for the baseline target.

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

/// Floats add in f64. Vectors of 8- and 16-bit integers widen as they add, and others when they are loaded.
template <class T>
using Addends =
    Tag<std::conditional_t<is_real<T>, double, std::conditional_t<PIXFUSE_SIMD && sizeof(T) <= 2, T, std::int64_t>>>;

template <class T>
struct SumAccumulator {
    using D = Addends<T>;
    using Total = SumOf<T>;
    using Lane = std::conditional_t<sizeof(hn::TFromD<D>) == 2, std::int32_t,
                                    std::conditional_t<is_real<T>, double, std::int64_t>>;
    static constexpr T neutral = 0;

    static HWY_INLINE Total add_sample(Total total, T sample) { return total + sample; }

    HWY_INLINE SumAccumulator() {}

    HWY_INLINE void add(int k, hn::Vec<D> v) {
        if constexpr (std::is_same_v<T, std::int64_t>) {
            sums.add(k, hn::And(v, splat(D(), 0xffffffff)));
            highs.add(k, hn::ShiftRight<32>(v));
        } else if constexpr (sizeof(hn::TFromD<D>) == 8) {
            sums.add(k, v);
#if PIXFUSE_SIMD
        } else if constexpr (sizeof(T) == 1) {
            sums.add(k, hn::BitCast(Tag<Lane>(), hn::SumsOf8(v)));
        } else if constexpr (std::is_signed_v<T>) {
            sums.add(k, dot(v, splat(D(), 1)));
        } else {
            const Tag<std::uint32_t> du;
            const auto pairs = hn::BitCast(du, v);
            sums.add(k, hn::BitCast(Ints(), hn::Add(hn::And(pairs, splat(du, 0xffff)), hn::ShiftRight<16>(pairs))));
#endif
        }
    }

    [[nodiscard]] HWY_INLINE Total total() const {
        return std::is_same_v<T, std::int64_t> ? sums.total() + static_cast<Total>(highs.total()) * 0x100000000
                                               : sums.total();
    }

    Accumulators<Tag<Lane>> sums;
    Accumulators<Tag<Lane>> highs;
};

template <class T>
struct SquaresAccumulator {
    using D = Addends<T>;
    using Total = SumOf<T>;
    static constexpr bool whole = sizeof(hn::TFromD<D>) == 8;
    static constexpr T neutral = 0;

    static HWY_INLINE Total add_sample(Total total, T sample) { return total + Total{sample} * sample; }

    HWY_INLINE SquaresAccumulator() {}

    HWY_INLINE void add(int k, hn::Vec<D> v) {
        if constexpr (is_real<T>) {
            lows.add_square(k, v);
        } else if constexpr (whole) {
            lows.add(k, hn::Mul(v, v));
#if PIXFUSE_SIMD
        } else if constexpr (const auto [low, high] = bytes_of(v); sizeof(T) == 1) {
            lows.add(k % 2, hn::Add(dot(low, low), dot(high, high)));
        } else {
            lows.add(k % 2, dot(low, low));
            mixed.add(k % 2, dot(low, high));
            highs.add(k % 2, dot(high, high));
#endif
        }
    }

    [[nodiscard]] HWY_INLINE Total total() const {
        if constexpr (whole || sizeof(T) == 1) {
            return lows.total();
        } else {
            return lows.total() + (Total{mixed.total()} << 9) + (Total{highs.total()} << 16);
        }
    }

    /// The square of a u16 is put together from the products of its bytes.
    Accumulators<std::conditional_t<whole, D, Tag<std::int32_t>>> lows, mixed, highs;
};

template <class T>
struct CountAccumulator {
    using D = Tag<T>;
    using Total = long long;
    static constexpr T neutral = 0;

    static HWY_INLINE Total add_sample(Total total, T sample) { return total + (sample != 0 ? 1 : 0); }

    HWY_INLINE void add(int /*k*/, hn::Vec<D> v) {
        count += hn::Lanes(D()) - hn::CountTrue(D(), hn::Eq(v, hn::Zero(D())));
    }
    [[nodiscard]] HWY_INLINE Total total() const { return static_cast<Total>(count); }

    std::size_t count = 0;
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
struct ExtremeAccumulator {
    using D = Tag<T>;
    using Total = T;
    static constexpr T neutral = ir::weakest<T, Largest>();

    static HWY_INLINE T add_sample(T total, T sample) { return ir::beats<Largest>(sample, total) ? sample : total; }
    static HWY_INLINE auto add_lanes(auto a, auto b) { return extreme<Largest>(a, b); }
    static HWY_INLINE hn::Vec<D> better(hn::Vec<D> a, hn::Vec<D> b) { return Largest ? hn::Max(a, b) : hn::Min(a, b); }

    HWY_INLINE ExtremeAccumulator()
        : best{hn::Set(D(), neutral), hn::Set(D(), neutral), hn::Set(D(), neutral), hn::Set(D(), neutral)} {}

    HWY_INLINE void add(int k, hn::Vec<D> v) {
        best[k] = better(best[k], v);
        if constexpr (is_real<T>) {
            witness.add(k, hn::Abs(v));
        }
    }

    [[nodiscard]] HWY_INLINE T total() const {
        if constexpr (is_real<T>) {
            if (std::isnan(witness.total())) {
                return std::numeric_limits<T>::quiet_NaN();
            }
        }
        return extreme_lane<Largest>(D(), better(better(best[0], best[1]), better(best[2], best[3])));
    }

    hn::Vec<D> best[4];
    /// A sum of magnitudes is NaN only if one of them is, whatever `Min` and `Max` make of that.
    Accumulators<D> witness;
};

// NOLINTEND(modernize-use-equals-default)

// Unrolled, these loops take minutes to compile with the address sanitizer. On the one-lane target, GCC 12's vectoriser
// drops terms from their sums of integers.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool unrolls = false;
#else
inline constexpr bool unrolls = PIXFUSE_SIMD;
#endif

/// Samples as `Reduced` describes them.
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
            return hn::IfThenElse(selected(d, mask + i), widen(d, v), neutral);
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
            prefetch(ahead, i * size, 4 * lanes * size);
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

template <class S, class... Accumulator>
HWY_INLINE void add_vectors(S samples, std::size_t count, const void* ahead, Accumulator&... accumulators) {
    const std::common_type_t<typename Accumulator::D...> d;
    each_sample(d, samples, count, ahead, [&](int k, auto vector) PIXFUSE_LAMBDA {
        (accumulators.add(k, vector(splat(d, Accumulator::neutral))), ...);
    });
}

/// For fewer samples than fill a vector.
template <class Accumulator, class S>
HWY_NOINLINE typename Accumulator::Total add_samples(S samples, std::size_t count) {
    typename Accumulator::Total total = Accumulator::neutral;
    for (std::size_t i = 0; i < count && i + 1 < hn::MaxLanes(typename Accumulator::D()); ++i) {
        total = Accumulator::add_sample(total, samples.at(i, Accumulator::neutral));
    }
    return total;
}

template <class Accumulator, class S>
HWY_INLINE typename Accumulator::Total total_of(S samples, std::size_t count, const void* ahead) {
    if (count < hn::Lanes(typename Accumulator::D())) {
        return add_samples<Accumulator>(samples, count);
    }
    Accumulator accumulator;
    add_vectors(samples, count, ahead, accumulator);
    return accumulator.total();
}

}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
