#pragma once

// Unsigned values of up to 16 bits, two to a word. Word i holds pixels i and i + N / 2 of a group, so the pair one
// pixel to the right is the next word, and a tap costs nothing. Sums that cannot wrap are ordinary 32-bit arithmetic,
// and from compute capability 9.0 a minimum of three pairs is one instruction.

#include "cuda/device/lanes.cuh"

namespace pixfuse::gpu {

template <class T, int N>
struct Pairs {
    u32 words[N / 2];

    __forceinline__ T operator[](int i) const { return T(i < N / 2 ? words[i] & 0xffff : words[i - N / 2] >> 16); }

    __forceinline__ operator Lanes<T, N>() const {
        return Lanes<T, N>::from([&](int i) PIXFUSE_INLINE {
            if constexpr (sizeof(T) == 1) {
                return Byte{words[i % (N / 2)], i / (N / 2) * 2};
            } else {
                return (*this)[i];
            }
        });
    }
};

namespace pairs {

template <class R, int N, class F>
__forceinline__ Pairs<R, N> from(F word_at) {
    Pairs<R, N> result;
    repeat<N / 2>([&](int i) PIXFUSE_INLINE { result.words[i] = word_at(i); });
    return result;
}

template <class R, int N>
__forceinline__ Pairs<R, N> broadcast(R value) {
    return from<R, N>([=](int) PIXFUSE_INLINE { return u32(value) * 0x10001; });
}

/// `word` is the first operand's, and `b` is the second operand.
#define PIXFUSE_PAIRS(name, expression)                                       \
    template <class R, class T, int N, class B = int>                         \
    __forceinline__ Pairs<R, N> name(const Pairs<T, N>& a, const B& b = {}) { \
        return from<R, N>([&](int i) PIXFUSE_INLINE {                         \
            const u32 word = a.words[i];                                      \
            return expression;                                                \
        });                                                                   \
    }
PIXFUSE_PAIRS(keep, word)
PIXFUSE_PAIRS(convert, word & 0x00ff00ff)
PIXFUSE_PAIRS(saturate, __vminu2(word, 0x00ff00ff))
PIXFUSE_PAIRS(add, word + b.words[i])
PIXFUSE_PAIRS(min, __vminu2(word, b.words[i]))
PIXFUSE_PAIRS(max, __vmaxu2(word, b.words[i]))
PIXFUSE_PAIRS(mul, word* u32(b))
PIXFUSE_PAIRS(shr, word >> b & (0xffff >> b) * 0x10001u)
#undef PIXFUSE_PAIRS

}  // namespace pairs
}  // namespace pixfuse::gpu
