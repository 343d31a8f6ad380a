#pragma once

// A function for each opcode of ir/program.hpp, on one sample. Those that are C functions need none.

#include "cuda/device/base.cuh"
#include "ir/shared/approximations.hpp"
#include "ir/shared/numbers.hpp"
#include "ir/shared/totals.hpp"

namespace pixfuse::gpu::op {

template <class To, class T>
__forceinline__ To convert(T x) {
    if constexpr (same<T, f16>) {
        f32 wide;
        asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(u16(x)));
        return wide;
    } else if constexpr (same<To, f16>) {
        u16 bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
        return f16(bits);
    } else if constexpr (same<T, bf16>) {
        return from_bits<f32>(to_bits(x) << 16);
    } else if constexpr (same<To, bf16>) {
        const u32 bits = to_bits(x);
        return from_bits<bf16>(x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    } else {
        return To(x);
    }
}

template <class To, class T>
__forceinline__ To saturate(T x) {
    if constexpr (is_float<T>) {
        // The hardware clamps, but gives 0 for NaN only from f32 to 32 bits.
        if constexpr (sizeof(To) == 8) {
            return x != x ? 0 : __double2ll_rn(x);
        } else if constexpr (same<T, f32>) {
            return is_signed<To> ? saturate<To>(__float2int_rn(x)) : saturate<To>(__float2uint_rn(x));
        } else {
            return x != x ? 0 : is_signed<To> ? saturate<To>(__double2int_rn(x)) : saturate<To>(__double2uint_rn(x));
        }
    } else {
        using Both = If<sizeof(T) == 8 || sizeof(To) == 8 || same<T, u32> || same<To, u32>, s64, s32>;
        const Both low = ir::weakest<To, true>();
        const Both high = ir::weakest<To, false>();
#if __CUDA_ARCH__ >= 900
        if constexpr (same<Both, s32> && !is_signed<To>) {
            s32 clamped;
            asm("min.relu.s32 %0, %1, %2;" : "=r"(clamped) : "r"(s32(x)), "r"(high));
            __builtin_assume(clamped >= 0 && clamped <= high);
            return To(clamped);
        }
#endif
        return To(Both(x) < low ? low : Both(x) > high ? high : Both(x));
    }
}

/// The type that arithmetic on T is done in, so that integers wrap.
template <class T>
using Ring = If<is_float<T>, T, Word<T>>;

/// `Operands` is R if they have the result's type, and T if their type is deduced.
#define PIXFUSE_BINARY(name, Operands, expression)   \
    template <class R, class T = R>                  \
    __forceinline__ R name(Operands a, Operands b) { \
        return R(expression);                        \
    }
PIXFUSE_BINARY(add, T, Ring<T>(a) + Ring<T>(b))
PIXFUSE_BINARY(mul, T, Ring<T>(a) * Ring<T>(b))
PIXFUSE_BINARY(min, R, a < b || a != a ? a : b)
PIXFUSE_BINARY(max, R, a > b || a != a ? a : b)
PIXFUSE_BINARY(eq, T, a == b)
PIXFUSE_BINARY(ne, T, a != b)
PIXFUSE_BINARY(lt, T, a < b)
PIXFUSE_BINARY(le, T, a <= b)
PIXFUSE_BINARY(bit_and, R, a& b)
PIXFUSE_BINARY(bit_or, R, a | b)
PIXFUSE_BINARY(bit_xor, R, a ^ b)
#undef PIXFUSE_BINARY

/// CUDA 13.0's assembler drops a negation when it joins two integer minima or maxima into one instruction. Adding a
/// zero that it cannot see keeps any difference from becoming a negation, and is free, since additions take three
/// operands.
__constant__ u32 hidden_zero;

template <class R, class T>
__forceinline__ R sub(T a, T b) {
    if constexpr (is_float<T> || sizeof(T) == 8) {
        return R(Ring<T>(a) - Ring<T>(b));
    } else {
        return R(u32(a) - u32(b) + hidden_zero);
    }
}

template <class R, class T>
__forceinline__ R absdiff(T a, T b) {
    if constexpr (sizeof(T) == 8) {
        return a < b ? sub<R>(b, a) : sub<R>(a, b);
    } else {
        return R(is_signed<T> ? __sad(a, b, 0) : __usad(a, b, 0));
    }
}

template <class R, class T>
__forceinline__ R abs(T x) {
    if constexpr (is_float<T>) {
        return ::fabs(x);
    } else {
        return absdiff<R>(x, T(0));
    }
}

template <class R>
__forceinline__ R div(R a, R b) {
    if constexpr (is_float<R>) {
        return a / b;
    } else {
        return ir::quotient(a, b);
    }
}

template <class R>
__forceinline__ R falloff(R x) {
    const f32 shifted = 0x1.8p23f - x;
    const f32 rest = (0x1.8p23f - shifted) - x;
    f32 power = ir::falloff_term(0);
    repeat<ir::falloff_terms - 1>([&](int i) PIXFUSE_INLINE { power = ::fma(power, rest, ir::falloff_term(i + 1)); });
    return x > ir::falloff_limit ? 0 : power * from_bits<f32>((to_bits(shifted) + 127) << 23);
}

template <class R>
__forceinline__ R cube_root(R x) {
    f32 r = from_bits<f32>(ir::cube_root_start - (to_bits(x) >> 16) * ir::third_of_65536);
    const f32 third = x * (-1.0f / 3);
    repeat<2>([&](int) PIXFUSE_INLINE { r *= ::fma(third * r, r * r, 4.0f / 3); });
    const f32 square = r * r;
    const f32 root = x * square;
    return ::fma(::fma(root * root, root, -x), square * (-1.0f / 3), root);
}

template <class R>
__forceinline__ R shr(R x, int count) {
    return R(x >> count);
}
template <class R, class Condition>
__forceinline__ R select(Condition condition, R a, R b) {
    return condition ? a : b;
}

}  // namespace pixfuse::gpu::op
