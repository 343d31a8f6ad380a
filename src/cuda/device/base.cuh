#pragma once

// Types and helpers for all the kernels. No system header is included anywhere: one would cost most of a second in
// NVRTC, where these kernels take a tenth.

#include "cuda/device/parameters.hpp"

#define PIXFUSE_INLINE __attribute__((always_inline))

#ifdef PIXFUSE_ALL_REGISTERS
#define PIXFUSE_BOUNDS(threads) __launch_bounds__(threads, 1)
#else
#define PIXFUSE_BOUNDS(threads) __launch_bounds__(threads)
#endif

namespace pixfuse::gpu {

using u8 = unsigned char;
using s8 = signed char;
using u16 = unsigned short;
using s16 = short;
using u32 = unsigned;
using s32 = int;
using u64 = unsigned long long;
using s64 = long long;
using f32 = float;
using f64 = double;
enum class f16 : u16 {};
enum class bf16 : u16 {};

template <class A, class B>
constexpr bool same = false;
template <class A>
constexpr bool same<A, A> = true;

template <bool Condition, class A, class B>
struct Choice {
    using Type = A;
};
template <class A, class B>
struct Choice<false, A, B> {
    using Type = B;
};
template <bool Condition, class A, class B>
using If = typename Choice<Condition, A, B>::Type;

template <class T>
constexpr bool is_float = same<T, f32> || same<T, f64>;
template <class T>
constexpr bool is_signed = same<T, s8> || same<T, s16> || same<T, s32> || same<T, s64>;

/// The unsigned type of T's width, and the one that arithmetic on T wraps in.
template <class T>
using Bits = If<sizeof(T) == 1, u8, If<sizeof(T) == 2, u16, If<sizeof(T) == 4, u32, u64>>>;
template <class T>
using Word = If<sizeof(T) == 8, u64, u32>;

/// Reinterprets the low bits of a word as a T.
template <class T>
__forceinline__ T from_bits(Word<T> bits) {
    if constexpr (same<T, f32>) {
        return __uint_as_float(bits);
    } else if constexpr (same<T, f64>) {
        return __longlong_as_double(bits);
    } else {
        return T(Bits<T>(bits));
    }
}

template <class T>
__forceinline__ Word<T> to_bits(T value) {
    if constexpr (same<T, f32>) {
        return __float_as_uint(value);
    } else if constexpr (same<T, f64>) {
        return __double_as_longlong(value);
    } else {
        return Bits<T>(value);
    }
}

/// Calls `f(i)` for each i under `Count`, unrolled.
template <int Count, class F>
__forceinline__ void repeat(F f) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
        f(i);
    }
}

/// An array that is aligned for the widest vector access that divides it.
template <class T, int Count>
struct alignas((Count * sizeof(T) | 16) & -(Count * sizeof(T) | 16)) Several {
    T at[Count];
};

/// `sum` plus the four products of the bytes of `a` and `b`, which are signed if their words are. NVRTC before 12.3
/// cannot link the intrinsic of this name.
template <class A, class B, class Sum>
__forceinline__ Sum dp4a(A a, B b, Sum sum) {
    if constexpr (is_signed<A>) {
        static_assert(is_signed<B>);
        asm("dp4a.s32.s32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    } else if constexpr (is_signed<B>) {
        asm("dp4a.u32.s32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    } else {
        asm("dp4a.u32.u32 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
    }
    return sum;
}

struct Position {
    u32 item, y, x;
};

__forceinline__ char* address(const Plane& plane, Position at, int channel = 0) {
    return plane.data + at.item * plane.batch + at.y * plane.row + at.x * plane.pixel + channel * plane.channel;
}

template <class T>
__forceinline__ T& sample_at(const Plane& plane, Position at, int channel) {
    return *reinterpret_cast<T*>(address(plane, at, channel));
}

template <int Planes, int Scalars>
struct ParametersOf : Geometry {
    Plane planes[Planes];
    u64 scalars[Scalars + 1];
};

/// From compute capability 9.0, a launch may start while the one before it finishes (programmatic dependent launch).
/// That hides most of the launch latency, which is most of a 1080p call. Nothing may touch global memory before this.
__forceinline__ void wait_for_earlier_work() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace pixfuse::gpu
