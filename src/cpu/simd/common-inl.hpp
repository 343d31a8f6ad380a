// What the loops share. Highway includes this file once for each target.

#if defined(PIXFUSE_CPU_COMMON_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXFUSE_CPU_COMMON_INL
#undef PIXFUSE_CPU_COMMON_INL
#else
#define PIXFUSE_CPU_COMMON_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "cpu/dtypes.hpp"
#include "cpu/simd/loops.hpp"

// The one-lane target lacks every operation that changes the number of lanes, and does not fuse `MulAdd`.
#undef PIXFUSE_SIMD
#define PIXFUSE_SIMD (HWY_TARGET != HWY_SCALAR)

#undef PIXFUSE_LAMBDA
#define PIXFUSE_LAMBDA HWY_ATTR __attribute__((always_inline))

// Defines `pixfuse::cpu::name`, which calls the function of the same name that was compiled for the current target.
#undef PIXFUSE_DISPATCH
#if HWY_ONCE
// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own.
#define PIXFUSE_DISPATCH(Result, name, parameters, arguments)               \
    namespace pixfuse::cpu {                                                \
    HWY_EXPORT(name);                                                       \
    Result name parameters { return HWY_DYNAMIC_DISPATCH(name) arguments; } \
    }
// NOLINTEND(bugprone-macro-parentheses)
#else
#define PIXFUSE_DISPATCH(...)
#endif

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;

template <class T>
inline constexpr bool is_real = std::is_floating_point_v<T>;

/// An array of vectors that can be returned.
template <class V, int Count>
struct Several {
    // GCC compiles an implicit constructor for the baseline, into which NEON's cannot be inlined.
    HWY_INLINE Several() {}  // NOLINT(modernize-use-equals-default)

    V each[Count];
};

template <class D, class T>
HWY_INLINE hn::Vec<D> splat(D d, T value) {
    return hn::Set(d, static_cast<hn::TFromD<D>>(value));
}

/// The address need not be valid. One-lane loops are too slow to gain, and the compiler could not vectorise them.
HWY_INLINE void prefetch(const void* from, std::uintptr_t offset, std::int64_t bytes = 1) {
    if constexpr (PIXFUSE_SIMD) {
        prefetch_lines(std::bit_cast<std::uintptr_t>(from) + offset, bytes);
    }
}

/// Calls `f(i, offset)` for the vector at `i + offset`, for each of `count` samples, as `Loop` describes.
template <int Unroll = 1, class D, class F>
HWY_INLINE void each_vector(D d, std::size_t count, const std::byte* ahead, F f) {
    constexpr std::size_t size = sizeof(hn::TFromD<D>);
    const std::size_t lanes = hn::Lanes(d);
    std::size_t i = 0;
    if constexpr (Unroll > 1 && PIXFUSE_SIMD) {
        for (; i + Unroll * lanes <= count; i += Unroll * lanes) {
            HWY_UNROLL(4)
            for (std::size_t offset = 0; offset < Unroll * lanes; offset += lanes) {
                if (offset * size % 64 == 0) {
                    prefetch(ahead, (i + offset) * size);
                }
                f(i, offset);
            }
        }
    }
    for (const std::size_t last = HWY_MAX(count, lanes) - lanes; i < count; i += lanes) {
        prefetch(ahead, i * size);
        f(PIXFUSE_SIMD ? HWY_MIN(i, last) : i, 0);
    }
}

/// The lanes of the last vector of `count` samples that lie past the first `done`.
template <class D>
HWY_INLINE hn::Mask<D> fresh_lanes(D d, std::size_t done, std::size_t count) {
    return hn::Not(hn::FirstN(d, hn::Lanes(d) - (count - done)));
}

/// Converts to a type that is at least as wide. Only s64 to f64 rounds. There is no way from u32 to f32.
template <class D, class V>
HWY_INLINE hn::Vec<D> widen(D d, V v) {
    using From = hn::TFromV<V>;
    using To = hn::TFromD<D>;
    if constexpr (std::is_same_v<From, To>) {
        return v;
    } else if constexpr (is_real<From>) {
        return hn::PromoteTo(d, v);
    } else if constexpr (std::is_same_v<To, double> && (sizeof(From) < 4 || std::is_same_v<From, std::int32_t>)) {
        return hn::PromoteTo(d, widen(hn::Rebind<std::int32_t, D>(), v));
    } else if constexpr (is_real<To>) {
        return hn::ConvertTo(d, widen(hn::RebindToSigned<D>(), v));
    } else if constexpr (sizeof(From) == sizeof(To)) {
        return hn::BitCast(d, v);
    } else {
        using Wide = std::conditional_t<sizeof(To) == 8 && sizeof(From) < 4, std::int32_t, To>;
        using Next = std::conditional_t<std::is_signed_v<From>, hwy::MakeSigned<Wide>, hwy::MakeUnsigned<Wide>>;
        return widen(d, hn::PromoteTo(hn::Rebind<Next, D>(), v));
    }
}

template <class D, class T>
HWY_INLINE hn::Vec<D> load_as(D d, const T* samples) {
    return widen(d, hn::LoadU(hn::Rebind<T, D>(), samples));
}

/// Keeps the low bits of each lane.
template <class To, class V>
HWY_INLINE auto narrow(V v) {
    using D = hn::DFromV<V>;
    const hn::Rebind<To, D> to;
    if constexpr (sizeof(To) == sizeof(hn::TFromV<V>)) {
        return hn::BitCast(to, v);
    } else {
        const hn::RebindToUnsigned<decltype(to)> bits;
        return hn::BitCast(to, hn::TruncateTo(bits, hn::BitCast(hn::RebindToUnsigned<D>(), v)));
    }
}

/// `min` and `max`, as the opcodes define them.
template <bool Largest, class V>
HWY_INLINE V extreme(V a, V b) {
    if constexpr (is_real<hn::TFromV<V>>) {
        return hn::IfThenElse(hn::Or(Largest ? hn::Gt(a, b) : hn::Lt(a, b), hn::IsNaN(a)), a, b);
    } else {
        return Largest ? hn::Max(a, b) : hn::Min(a, b);
    }
}

/// `fma`, which rounds once on every target.
template <class V>
HWY_INLINE V fused(V a, V b, V c) {
    if constexpr (PIXFUSE_SIMD) {
        return hn::MulAdd(a, b, c);
    } else {
        return hn::Set(hn::DFromV<V>(), std::fma(hn::GetLane(a), hn::GetLane(b), hn::GetLane(c)));
    }
}

/// `absdiff`, which for floats is `abs` of `sub`.
template <class V>
HWY_INLINE auto distance(V a, V b) {
    if constexpr (is_real<hn::TFromV<V>>) {
        return hn::Abs(hn::Sub(a, b));
    } else {
        const hn::RebindToUnsigned<hn::DFromV<V>> du;
        return hn::Sub(hn::BitCast(du, hn::Max(a, b)), hn::BitCast(du, hn::Min(a, b)));
    }
}

/// An `Op` that derives from this gains nothing from unrolling.
struct Costly {};

/// The `Loop` that gives `Op::apply` a vector of each operand, all with as many lanes as the widest type has.
template <class Op, class Out, class... In>
struct Map {
    using Wide = hwy::UnsignedFromSize<std::max({sizeof(Out), sizeof(In)...})>;

    static HWY_FLATTEN void loop(const Step& step, std::byte* const* registers, std::size_t count,
                                 const std::byte* ahead) {
        run(step, registers, count, ahead, std::index_sequence_for<In...>());
    }

    template <std::size_t... K>
    static HWY_INLINE void run(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* ahead,
                               std::index_sequence<K...> /*operands*/) {
        auto* out = reinterpret_cast<Out*>(registers[step.result]);
        const std::byte* const in[] = {registers[step.operands[K]]...};
        // What is computed from uniform values alone is uniform too, so a lone operand needs no mask.
        const std::size_t masks[] = {(sizeof...(In) == 1 ? ~std::size_t{0} : step.index_masks[K])...};
        each_vector<std::is_base_of_v<Costly, Op> ? 1 : unrolled>(
            Tag<Wide>(), count, ahead, [&](std::size_t i, std::size_t offset) PIXFUSE_LAMBDA {
                const auto result = Op::apply(hn::LoadU(
                    hn::Rebind<In, Tag<Wide>>(), reinterpret_cast<const In*>(in[K]) + (i & masks[K]) + offset)...);
                hn::StoreU(result, hn::Rebind<Out, Tag<Wide>>(), out + i + offset);
            });
    }
};

/// The `Loop` of a scalar function, for what Highway has no exact operation for.
template <class Op, class Out, class... In>
struct MapSamples {
    static void loop(const Step& step, std::byte* const* registers, std::size_t count, const std::byte* /*ahead*/) {
        run(reinterpret_cast<Out*>(registers[step.result]), step, registers, count, std::index_sequence_for<In...>());
    }

    template <std::size_t... K>
    static HWY_INLINE void run(Out* HWY_RESTRICT out, const Step& step, std::byte* const* registers, std::size_t count,
                               std::index_sequence<K...> /*operands*/) {
        const std::byte* const in[] = {registers[step.operands[K]]...};
        const std::size_t masks[] = {(sizeof...(In) == 1 ? ~std::size_t{0} : step.index_masks[K])...};
        for (std::size_t i = 0; i < count; ++i) {
            out[i] = Op::apply(reinterpret_cast<const In*>(in[K])[i & masks[K]]...);
        }
    }
};

/// For an `Op` that is written for vectors, and again as a scalar function for the one-lane target.
template <class Op, class Out, class... In>
using MapIfSimd = std::conditional_t<PIXFUSE_SIMD, Map<Op, Out, In...>, MapSamples<Op, Out, In...>>;

}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
