#pragma once

// Reads a thread's group of pixels from one image. `fetch` only issues the loads, so that those of all images and
// several groups are in flight together; `settle` then shifts unaligned bytes into place.

#include "cuda/device/lanes.cuh"
#include "ir/shared/sampling.hpp"

namespace pixfuse::gpu {

/// An `ir::Access` as a type. A `PixelStep` of 0 is a general pattern. In a transposed image the step is vertical.
template <class T, int Channels, int PixelStep, int ChannelStep, bool Transposed>
struct Access {
    using Sample = T;
    using Transpose = Access<T, Channels, PixelStep, ChannelStep, !Transposed>;
    static constexpr int channels = Channels;
    /// Whether a tiled traversal reads this image through shared memory.
    static constexpr bool tiled = Transposed;

    static constexpr GroupLayout layout(int pixels) {
        return {sizeof(T), Channels, Transposed ? 0 : PixelStep, ChannelStep, pixels};
    }

    static __forceinline__ Position stored(Position at) { return at; }

    /// The first byte of a group, in an image whose step is horizontal.
    static __forceinline__ char* group_start(const Plane& plane, Position at, int pixels, int channel = 0) {
        return address(plane, {at.item, at.y, 0}, channel) + s64(at.x) * (PixelStep * int(sizeof(T))) +
               layout(pixels).start;
    }

    /// One sample of pixel `i` of the group at `at`.
    template <Mode M>
    static __forceinline__ T& sample(const Plane& plane, Position at, int i, int channel) {
        if constexpr (M == Mode::spaced) {
            return reinterpret_cast<T*>(group_start(plane, at, 1, channel))[32 * PixelStep * i];
        } else {
            return *reinterpret_cast<T*>(address(plane, at, channel) + i * plane.pixel);
        }
    }
};

/// An access with an `ir::Sampling`: subsampled chroma, packed 12-bit samples, or coordinates. `A` describes the stored
/// pixels.
template <class A, int X, int Y, int Packing, bool Backwards>
struct Paired : Access<typename A::Sample, A::channels, 0, 0, false> {
    using Transpose = Paired<A, Y, X, Packing, Backwards>;
    static constexpr bool tiled = A::tiled;

    static constexpr ir::Sampling sampling() {
        return {ir::Pairing(X), ir::Pairing(Y), ir::Packing(Packing), Backwards};
    }

    static __forceinline__ Position stored(Position at) {
        return {at.item, ir::Sampling::stored(sampling().y, at.y), ir::Sampling::stored(sampling().x, at.x)};
    }

    template <Mode M>
    static __forceinline__ auto sample(const Plane& plane, Position at, int i, int channel) {
        at.x += (M == Mode::spaced ? 32 : 1) * i;
        if constexpr (Packing == 0) {
            return sample_at<typename A::Sample>(plane, stored(at), channel);
        } else if constexpr (ir::Packing(Packing) == ir::Packing::coordinate) {
            constexpr GroupLayout known = A::layout(1);
            const u32 horizontal = known.step != 0 ? 1 : known.channel_step != 0 ? 0 : plane.pixel;
            const u32 vertical = known.step != 0 ? 0 : plane.row;
            return typename A::Sample(u32(u64(plane.data)) + at.x * horizontal + at.y * vertical);
        } else {
            return sampling().unpack(&sample_at<u8>(plane, stored(at), 0), at.y, at.x);
        }
    }
};

template <int Bytes>
using Chunk = If<Bytes == 16, uint4, If<Bytes == 8, uint2, u32>>;

/// The general load, which reads one sample at a time.
template <class A, int N, Mode M, bool Chunked = (M == Mode::aligned || M == Mode::shifted) && A::layout(N).chunked()>
struct Load {
    using T = typename A::Sample;
    T samples[A::channels][N];

    __forceinline__ void fetch(const Plane& plane, Position at) {
#pragma unroll
        for (int i = 0; i < N * A::channels; ++i) {
            samples[i % A::channels][i / A::channels] =
                A::template sample<M>(plane, at, i / A::channels, i % A::channels);
        }
    }

    __forceinline__ void settle() {
        // Without this, the compiler moves each pixel's loads below the branches of the pixel before, where they stall.
        if constexpr (M == Mode::spaced && A::channels == 1) {
#pragma unroll
            for (T& sample : samples[0]) {
                if constexpr (sizeof(T) == 8) {
                    asm volatile("" ::"l"(to_bits(sample)));
                } else {
                    asm volatile("" ::"r"(to_bits(sample)));
                }
            }
        }
    }

    __forceinline__ T get(int i, int channel) const { return samples[channel][i]; }
    __forceinline__ auto piece(int i, int channel) const { return piece_of(samples[channel][i]); }
    __forceinline__ Lanes<T, N> lanes(int channel) const { return pack(samples[channel]); }
};

/// Coordinates, which read nothing. `A` says whether they are known to count along the rows, or down the columns.
template <class A, int X, int Y, bool Backwards, int N, Mode M>
struct Load<Paired<A, X, Y, int(ir::Packing::coordinate), Backwards>, N, M, false> {
    using T = typename A::Sample;
    u32 first, step;

    __forceinline__ void fetch(const Plane& plane, Position at) {
        using Counter = Paired<A, X, Y, int(ir::Packing::coordinate), Backwards>;
        first = Counter::template sample<M>(plane, at, 0, 0);
        step = Counter::template sample<M>(plane, at, 1, 0) - first;
    }

    __forceinline__ void settle() {}

    __forceinline__ u32 offset(int i) const {
        constexpr GroupLayout known = A::layout(1);
        return i * (known.step != 0 ? (M == Mode::spaced ? 32 : 1) : known.channel_step != 0 ? 0 : step);
    }

    __forceinline__ T get(int i, int /*channel*/) const { return T(first + offset(i)); }
    __forceinline__ auto piece(int i, int channel) const { return piece_of(get(i, channel)); }

    __forceinline__ Lanes<T, N> lanes(int channel) const {
        if constexpr (sizeof(T) == 1) {
            auto row = Lanes<T, N>::from([&](int i) PIXFUSE_INLINE { return Byte{offset(i), 0}; });
            for (u32& word : row.words) {
                word = __vadd4(word, __byte_perm(first, 0, 0));
            }
            return row;
        } else {
            return Lanes<T, N>::from([&](int i) PIXFUSE_INLINE { return piece(i, channel); });
        }
    }
};

/// Reads a chunk that may be the one in which its view ends. Reading past that could not fault, but a memory checker
/// would object.
template <int Bytes>
__forceinline__ Chunk<Bytes> read_up_to(const char* chunk, const char* end) {
    if (__builtin_expect(u32(u64(chunk)) != (u32(u64(end)) & ~u32(Bytes - 1)), 1)) {
        return *reinterpret_cast<const Chunk<Bytes>*>(chunk);
    }
    uint4 words{};
#pragma unroll 1
    for (int i = u64(end - chunk) < Bytes ? int(end - chunk) : Bytes; i-- > 0;) {
        words = {words.x << 8 | u8(chunk[i]), __funnelshift_l(words.x, words.y, 8),
                 __funnelshift_l(words.y, words.z, 8), __funnelshift_l(words.z, words.w, 8)};
    }
    return reinterpret_cast<const Chunk<Bytes>&>(words);
}

/// The vectorised load. For unaligned data it reads the aligned chunks that cover the group, and shifts them.
template <class A, int N, Mode M>
struct Load<A, N, M, true> {
    using T = typename A::Sample;
    static constexpr int planes = A::layout(N).planes;
    static constexpr int chunk = A::layout(N).chunk;
    static constexpr int used = A::layout(N).used;
    static constexpr bool shifts = M == Mode::shifted && chunk > sizeof(T);
    static constexpr int chunk_count = A::layout(N).bytes / chunk + shifts;
    static constexpr int word_count = chunk_count * chunk / 4;

    alignas(chunk) u32 words[planes][word_count];
    u32 shift[planes];

    __forceinline__ void fetch(const Plane& plane, Position at) {
#pragma unroll
        for (int p = 0; p < planes; ++p) {
            const char* start = A::group_start(plane, at, N, p);
            shift[p] = shifts ? u32(u64(start)) % chunk : 0;
            // A group that happens to be aligned needs no extra chunk, and reads its last one twice.
            const char* last = shifts ? round_down(start + (used - 1)) : nullptr;
            start = shifts ? round_down(start) : start;
#pragma unroll
            for (int k = 0; k < chunk_count; ++k) {
                Chunk<chunk> next{};
                if ((shifts ? (k + 1) * chunk - 1 : k * chunk) < used) {
                    next = reinterpret_cast<const Chunk<chunk>*>(start)[k];
                } else if (shifts && k * chunk < used + chunk - int(sizeof(T))) {
                    next = read_up_to<chunk>(k * chunk < used ? start + k * chunk : last, plane.end);
                }
                reinterpret_cast<Chunk<chunk>*>(words[p])[k] = next;
            }
        }
    }

    static __forceinline__ const char* round_down(const char* address) {
        return static_cast<const char*>(__cvta_global_to_generic(u64(address) & ~u64(chunk - 1)));
    }

    template <int Count>
    static __forceinline__ void skip_words(u32 (&line)[word_count], u32 bytes) {
        if constexpr (4 * Count < chunk && 4 * Count >= sizeof(T)) {
#pragma unroll
            for (int i = 0; i < word_count - Count; ++i) {
                line[i] = __byte_perm(line[i], line[i + Count], bytes & 4 * Count ? 0x7654 : 0x3210);
            }
        }
    }

    __forceinline__ void settle() {
        if constexpr (shifts) {
#pragma unroll
            for (int p = 0; p < planes; ++p) {
                skip_words<2>(words[p], shift[p]);
                skip_words<1>(words[p], shift[p]);
#pragma unroll
                for (int i = 0; sizeof(T) < 4 && i + 1 < word_count; ++i) {
                    words[p][i] = __funnelshift_r(words[p][i], words[p][i + 1], 8 * shift[p]);
                }
            }
        }
    }

    __forceinline__ Byte first_byte(int i, int channel) const {
        const int offset = A::layout(N).index(i, channel) * int(sizeof(T));
        return {words[channel % planes][offset / 4], offset % 4};
    }

    __forceinline__ T get(int i, int channel) const {
        const Byte low = first_byte(i, channel);
        if constexpr (sizeof(T) == 8) {
            return from_bits<T>(u64(words[channel % planes][2 * A::layout(N).index(i, channel) + 1]) << 32 | low.word);
        } else {
            return from_bits<T>(low.word >> 8 * low.index);
        }
    }

    __forceinline__ auto piece(int i, int channel) const {
        if constexpr (sizeof(T) == 1) {
            return first_byte(i, channel);
        } else {
            return get(i, channel);
        }
    }

    __forceinline__ Lanes<T, N> lanes(int channel) const {
        if constexpr (sizeof(T) == 1 && A::layout(N).step == 1) {
            Lanes<T, N> whole;
#pragma unroll
            for (int i = 0; i < N / 4; ++i) {
                whole.words[i] = words[channel][i];
            }
            return whole;
        } else {
            return Lanes<T, N>::from([&](int i) PIXFUSE_INLINE { return piece(i, channel); });
        }
    }
};

/// A load policy tells a generated stage which type reads load `Index`, whose access is `A`. This one reads groups of N
/// pixels straight from global memory.
template <int N, Mode M>
struct DirectLoads {
    template <int Index, class A>
    using LoadOf = Load<A, N, M>;
    static constexpr int pixels = N;
};

/// A load that has one value for each image and channel.
template <class A>
struct Uniform : Load<A, 1, Mode::samples> {
    __forceinline__ Uniform(const Plane& plane, u32 item) { this->fetch(plane, {item, 0, 0}); }
};

}  // namespace pixfuse::gpu
