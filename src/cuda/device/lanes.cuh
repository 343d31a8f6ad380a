#pragma once

// `Lanes` holds one value for each pixel of a thread's group. u8 and bool values stay packed four to a word, where
// copies, masks, differences and `dp4a` sums take a quarter of the instructions.

#include "cuda/device/base.cuh"

namespace pixfuse::gpu {

/// One byte of a word. After unrolling, `index` is a constant.
struct Byte {
    u32 word;
    int index;
};

__forceinline__ u32 pack_bytes(Byte a, Byte b, Byte c, Byte d) {
    return __byte_perm(__byte_perm(a.word, b.word, a.index | (4 + b.index) << 4),
                       __byte_perm(c.word, d.word, c.index | (4 + d.index) << 4), 0x5410);
}

template <class T, int N, bool Packed = sizeof(T) == 1>
struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Lanes {
    T values[N];

    __forceinline__ T operator[](int i) const { return values[i]; }
    __forceinline__ T piece(int i) const { return values[i]; }

    template <class F>
    static __forceinline__ Lanes from(F piece_at) {
        Lanes lanes;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            lanes.values[i] = piece_at(i);
        }
        return lanes;
    }
};

/// Packed bytes. Where N is under 4, the spare ones are undefined.
template <class T, int N>
struct Lanes<T, N, true> {
    static constexpr int word_count = (N + 3) / 4;
    u32 words[word_count];

    __forceinline__ T operator[](int i) const { return from_bits<T>(words[i / 4] >> i % 4 * 8); }
    __forceinline__ Byte piece(int i) const { return {words[i / 4], i % 4}; }

    template <class F>
    static __forceinline__ Lanes from(F piece_at) {
        Lanes lanes;
        if constexpr (N == 1) {
            lanes.words[0] = piece_at(0).word >> 8 * piece_at(0).index;
        } else {
#pragma unroll
            for (int i = 0; i < N; i += 4) {
                lanes.words[i / 4] =
                    pack_bytes(piece_at(i), piece_at(i + 1), piece_at((i + 2) % N), piece_at((i + 3) % N));
            }
        }
        return lanes;
    }
};

/// What `Lanes::from` takes for a sample.
template <class T>
__forceinline__ auto piece_of(T value) {
    if constexpr (sizeof(T) == 1) {
        return Byte{u32(value), 0};
    } else {
        return value;
    }
}

template <class T, int N>
__forceinline__ Lanes<T, N> pack(const T (&values)[N]) {
    return Lanes<T, N>::from([&](int i) PIXFUSE_INLINE { return piece_of(values[i]); });
}

/// Returns `lanes` with zeros in the first `count`.
template <class T, int N>
__forceinline__ Lanes<T, N> without_first(Lanes<T, N> lanes, u32 count) {
    if (count != 0) {
#pragma unroll
        for (int i = 0; i < N; i += sizeof(T) == 1 ? 4 : 1) {
            if constexpr (sizeof(T) == 1) {
                lanes.words[i / 4] &= __funnelshift_lc(0, ~0u, 8 * ::max(int(count) - i, 0));
            } else {
                lanes.values[i] = i < count ? T(0) : lanes.values[i];
            }
        }
    }
    return lanes;
}

/// Returns 0xff in each byte that is not zero.
__forceinline__ u32 byte_mask(u32 word) {
    u32 mask;
    asm("prmt.b32 %0, %1, 0, 0xba98;" : "=r"(mask) : "r"(((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word));
    return mask;
}

/// The opcodes that work on four u8 or bools at once.
namespace bytes {

template <class R, int N, class F, class... T>
__forceinline__ Lanes<R, N> each_word(F function, const Lanes<T, N>&... operands) {
    Lanes<R, N> result;
#pragma unroll
    for (int i = 0; i < result.word_count; ++i) {
        result.words[i] = function(operands.words[i]...);
    }
    return result;
}

template <int N, class R>
__forceinline__ Lanes<R, N> broadcast(R value) {
    return each_word<R, N>([=] { return u32(value) * 0x01010101; });
}

#define PIXFUSE_BYTES(name, parameters, expression)                                \
    template <class R, int N, class... T>                                          \
    __forceinline__ Lanes<R, N> name(const Lanes<T, N>&... operands) {             \
        return each_word<R, N>([] parameters { return expression; }, operands...); \
    }
PIXFUSE_BYTES(convert, (u32 x), x)
PIXFUSE_BYTES(absdiff, (u32 a, u32 b), __vabsdiffu4(a, b))
PIXFUSE_BYTES(min, (u32 a, u32 b), __vminu4(a, b))
PIXFUSE_BYTES(max, (u32 a, u32 b), __vmaxu4(a, b))
PIXFUSE_BYTES(eq, (u32 a, u32 b), ~byte_mask(a ^ b) & 0x01010101)
PIXFUSE_BYTES(ne, (u32 a, u32 b), byte_mask(a ^ b) & 0x01010101)
PIXFUSE_BYTES(lt, (u32 a, u32 b), __vsetltu4(a, b))
PIXFUSE_BYTES(le, (u32 a, u32 b), __vsetleu4(a, b))
PIXFUSE_BYTES(bit_and, (u32 a, u32 b), a& b)
PIXFUSE_BYTES(bit_or, (u32 a, u32 b), a | b)
PIXFUSE_BYTES(bit_xor, (u32 a, u32 b), a ^ b)
PIXFUSE_BYTES(select, (u32 c, u32 a, u32 b), (a & byte_mask(c)) | (b & ~byte_mask(c)))
#undef PIXFUSE_BYTES

}  // namespace bytes
}  // namespace pixfuse::gpu
