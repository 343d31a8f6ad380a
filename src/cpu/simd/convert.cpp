// The loops that change a sample's type.

#define HWY_TARGET_INCLUDE "cpu/simd/convert.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class To>
struct Convert {
    template <class V>
    static HWY_INLINE auto apply(V v) {
        const hn::Rebind<To, hn::DFromV<V>> d;
        if constexpr (sizeof(To) >= sizeof(hn::TFromV<V>)) {
            return widen(d, v);
        } else if constexpr (is_real<To>) {
            return hn::DemoteTo(d, v);
        } else {
            return narrow<To>(v);
        }
    }
};

struct RoundToFloat {
    template <class T>
    static HWY_INLINE float apply(T value) {
        return static_cast<float>(value);
    }
};

template <class To>
struct Saturate {
    using Limits = std::numeric_limits<To>;

    template <class V>
    static HWY_INLINE auto apply(V v) {
        using From = hn::TFromV<V>;
        const hn::DFromV<V> d;
        if constexpr (!is_real<From>) {
            if constexpr (std::cmp_less(std::numeric_limits<From>::min(), Limits::min())) {
                v = hn::Max(v, splat(d, Limits::min()));
            }
            if constexpr (std::cmp_greater(std::numeric_limits<From>::max(), Limits::max())) {
                v = hn::Min(v, splat(d, Limits::max()));
            }
            return Convert<To>::apply(v);
        } else {
            v = hn::Min(hn::Max(hn::IfThenZeroElse(hn::IsNaN(v), v), splat(d, Limits::min())), splat(d, Limits::max()));
            // The sum has no room for a fraction, so it rounds half to even, and leaves the integer in the low bits.
            return narrow<To>(hn::Add(v, splat(d, 1.5 * hwy::MantissaEnd<From>())));
        }
    }
};

/// f32 reaches 32-bit integers through f64, which takes twice the room that either type does.
template <class To>
void saturate_through_double(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead) {
    const Tag<double> d;
    const auto* in = reinterpret_cast<const float*>(registers[step.operands[0]]);
    auto* out = reinterpret_cast<To*>(registers[step.result]);
    each_vector(d, count, ahead, [&](std::size_t i, std::size_t /*offset*/) PIXFUSE_LAMBDA {
        hn::StoreU(Saturate<To>::apply(load_as(d, in + i)), hn::Rebind<To, decltype(d)>(), out + i);
    });
}

struct SaturateToLong {
    static HWY_INLINE std::int64_t apply(double value) {
        using Limits = std::numeric_limits<std::int64_t>;
        if (std::abs(value) < 0x1p63) {
            return static_cast<std::int64_t>(std::nearbyint(value));
        }
        return value > 0 ? Limits::max() : (value < 0 ? Limits::min() : 0);
    }
};

struct ToBFloat {
    template <class V>
    static HWY_INLINE auto apply(V v) {
        const hn::RebindToUnsigned<hn::DFromV<V>> du;
        const auto bits = hn::BitCast(du, v);
        const auto odd = hn::And(hn::ShiftRight<16>(bits), splat(du, 1));
        const auto rounded = hn::Add(bits, hn::Add(odd, splat(du, 0x7fff)));
        const auto quiet = hn::Or(bits, splat(du, 0x400000));
        return narrow<std::uint16_t>(
            hn::ShiftRight<16>(hn::IfThenElse(hn::RebindMask(du, hn::IsNaN(v)), quiet, rounded)));
    }
};

struct FromBFloat {
    template <class V>
    static HWY_INLINE auto apply(V v) {
        const hn::Rebind<std::uint32_t, hn::DFromV<V>> du;
        return hn::BitCast(hn::RebindToFloat<decltype(du)>(), hn::ShiftLeft<16>(widen(du, v)));
    }
};

#if PIXFUSE_SIMD
struct ToHalf {
    template <class V>
    static HWY_INLINE auto apply(V v) {
        using D = hn::DFromV<V>;
        return hn::BitCast(hn::Rebind<std::uint16_t, D>(), hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), v));
    }
};

struct FromHalf {
    template <class V>
    static HWY_INLINE auto apply(V v) {
        using D = hn::DFromV<V>;
        return hn::PromoteTo(hn::Rebind<float, D>(), hn::BitCast(hn::Rebind<hwy::float16_t, D>(), v));
    }
};
#else
// Highway's own truncates, and has no Inf or NaN.
struct ToHalf {
    static std::uint16_t apply(float value) {
        const float size = std::abs(value);
        const auto bits = std::bit_cast<std::uint32_t>(size);
        std::uint32_t half = 0x7e00 | ((bits >> 13) & 0x3ff);
        if (size < 0x1p-14F) {
            // Floats from 0.5 up are as far apart as subnormal halves.
            half = std::bit_cast<std::uint32_t>(size + 0.5F) & 0x7ff;
        } else if (!std::isnan(size)) {
            half = std::min((bits - (112U << 23) + 0xfff + ((bits >> 13) & 1)) >> 13, 0x7c00U);
        }
        return static_cast<std::uint16_t>(half | (std::signbit(value) ? 0x8000 : 0));
    }
};

struct FromHalf {
    static float apply(std::uint16_t half) {
        const std::uint32_t bits = (half & 0x7fffU) << 13;
        const bool finite = (half & 0x7c00) != 0x7c00;
        const float size = finite ? std::bit_cast<float>(bits) * 0x1p112F : std::bit_cast<float>(bits | 0x7f800000);
        return (half & 0x8000) != 0 ? -size : size;
    }
};
#endif

template <class From, class To>
Loop convert() {
    // Highway has no exact conversion to f32 from these, nor from f64 on the one-lane target.
    constexpr bool by_samples =
        is_real<From> ? sizeof(From) == 8 && !PIXFUSE_SIMD : sizeof(From) == 8 || std::is_same_v<From, std::uint32_t>;
    if constexpr (std::is_same_v<To, float> && by_samples) {
        return &MapSamples<RoundToFloat, float, From>::loop;
    } else if constexpr (is_real<To>) {
        return &Map<Convert<To>, To, From>::loop;
    } else if constexpr (is_real<From>) {
        return nullptr;
    } else {
        using Out = hwy::MakeUnsigned<To>;
        using In = std::conditional_t<(sizeof(From) < sizeof(To)), From, hwy::MakeUnsigned<From>>;
        return &Map<Convert<Out>, Out, In>::loop;
    }
}

template <class From, class To>
Loop saturate() {
    if constexpr (is_real<To>) {
        return nullptr;
    } else if constexpr (is_real<From> && sizeof(To) == 8) {
        return &MapSamples<SaturateToLong, To, From>::loop;
    } else if constexpr (is_real<From> && sizeof(To) == sizeof(From)) {
        return &saturate_through_double<To>;
    } else {
        return &Map<Saturate<To>, To, From>::loop;
    }
}

Loop conversion_loop(ir::Opcode opcode, DType from, DType to) {
    if (from == DType::f16 || to == DType::f16) {
        return to == DType::f16 ? &MapIfSimd<ToHalf, std::uint16_t, float>::loop
                                : &MapIfSimd<FromHalf, float, std::uint16_t>::loop;
    }
    if (from == DType::bf16 || to == DType::bf16) {
        return to == DType::bf16 ? &Map<ToBFloat, std::uint16_t, float>::loop
                                 : &Map<FromBFloat, float, std::uint16_t>::loop;
    }
    return visit(from, [&]<class From>(From) {
        return visit(to, [&]<class To>(To) {
            return opcode == ir::Opcode::saturate ? saturate<From, To>() : convert<From, To>();
        });
    });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, conversion_loop, (ir::Opcode opcode, DType from, DType to), (opcode, from, to));
