// sin, cos, atan2 and fmod. Highway's functions are within a few ulp, and only of finite arguments that are not large.
// So f32 is worked out in f64 where it can be, and all else by the C library.

#define HWY_TARGET_INCLUDE "cpu/simd/trigonometry.cpp"
#include "cpu/simd/each_target.hpp"

#include <hwy/contrib/math/math-inl.h>

#include <numbers>

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

using ir::Opcode;
using Doubles = hn::Vec<Tag<double>>;

template <Opcode Code>
struct Plain {
    template <class T>
    static T apply(T x) {
        return static_cast<T>(Code == Opcode::sin ? std::sin(double{x}) : std::cos(double{x}));
    }

    template <class T>
    static T apply(T a, T b) {
        return Code == Opcode::atan2 ? static_cast<T>(std::atan2(double{a}, double{b})) : std::fmod(a, b);
    }
};

#if PIXFUSE_SIMD
/// NaN where it has no answer.
template <Opcode Code>
HWY_INLINE Doubles quickly(Doubles x) {
    const Tag<double> d;
    const Doubles result =
        Code == Opcode::sin ? hn::IfThenElse(hn::Eq(x, hn::Zero(d)), x, hn::Sin(d, x)) : hn::Cos(d, x);
    return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(d, 30000)), result, hn::NaN(d));
}

template <Opcode Code>
HWY_INLINE Doubles quickly(Doubles y, Doubles x) {
    const Tag<double> d;
    // Far smaller than any f32, so it only gives a zero a size.
    const Doubles slope = hn::Div(y, hn::Add(x, hn::CopySign(splat(d, 1e-100), x)));
    const Doubles turn =
        hn::IfThenElseZero(hn::Lt(hn::CopySign(splat(d, 1), x), hn::Zero(d)), splat(d, std::numbers::pi));
    const Doubles angle = hn::CopySign(hn::Sub(turn, hn::Atan(d, hn::Abs(slope))), y);
    return hn::IfThenElse(hn::IsFinite(slope), angle, hn::NaN(d));
}

template <Opcode Code>
struct InDouble : Costly {
    template <class V, class... More>
    static HWY_INLINE V apply(V first, More... more) {
        const hn::DFromV<V> d;
        const hn::Half<decltype(d)> half;
        const Tag<double> wide;
        const V result = hn::Combine(d,
                                     hn::DemoteTo(half, quickly<Code>(widen(wide, hn::UpperHalf(half, first)),
                                                                      widen(wide, hn::UpperHalf(half, more))...)),
                                     hn::DemoteTo(half, quickly<Code>(widen(wide, hn::LowerHalf(half, first)),
                                                                      widen(wide, hn::LowerHalf(half, more))...)));
        if (HWY_LIKELY(hn::AllFalse(d, hn::IsNaN(result)))) {
            return result;
        }
        HWY_ALIGN float samples[hn::MaxLanes(d)];
        hn::Store(result, d, samples);
        for (std::size_t i = 0; i < hn::Lanes(d); ++i) {
            samples[i] = std::isnan(samples[i])
                             ? Plain<Code>::apply(hn::ExtractLane(first, i), hn::ExtractLane(more, i)...)
                             : samples[i];
        }
        return hn::Load(d, samples);
    }
};
#endif

template <Opcode Code, class T, class... More>
Loop loop_of() {
#if PIXFUSE_SIMD
    if constexpr (sizeof(T) == 4 && Code != Opcode::fmod) {
        return &Map<InDouble<Code>, T, T, More...>::loop;
    }
#endif
    return &MapSamples<Plain<Code>, T, T, More...>::loop;
}

template <class T>
Loop typed_loop(Opcode opcode) {
    if (opcode == Opcode::sin || opcode == Opcode::cos) {
        return opcode == Opcode::sin ? loop_of<Opcode::sin, T>() : loop_of<Opcode::cos, T>();
    }
    return opcode == Opcode::atan2 ? loop_of<Opcode::atan2, T, T>() : loop_of<Opcode::fmod, T, T>();
}

Loop trigonometry_loop(Opcode opcode, DType dtype) {
    return dtype == DType::f32 ? typed_loop<float>(opcode) : typed_loop<double>(opcode);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, trigonometry_loop, (ir::Opcode opcode, DType dtype), (opcode, dtype));
