#pragma once

// Writes a thread's group of pixels to one output.

#include "cuda/kernels/load.cuh"

namespace pixfuse::gpu {

/// Writes words to an address that is aligned only to T: the ends in samples, and whole words between them.
template <class T, int Words>
__forceinline__ void write_unaligned(char* start, const u32 (&words)[Words]) {
    const int head = sizeof(T) < 4 ? -u32(u64(start)) % 4 : 0;
#pragma unroll
    for (int i = 0; i < Words; ++i) {
        if (i + 1 < Words || head == 0) {
            *reinterpret_cast<u32*>(start + head + 4 * i) = __funnelshift_r(words[i], words[(i + 1) % Words], 8 * head);
        }
    }
    if constexpr (sizeof(T) < 4) {
#pragma unroll
        for (int byte = 0; byte < 4 && head != 0; byte += sizeof(T)) {
            *reinterpret_cast<Bits<T>*>(start + byte + (byte < head ? 0 : 4 * Words - 4)) =
                (byte < head ? words[0] : words[Words - 1]) >> 8 * byte;
        }
    }
}

/// Word `index` of a dense window.
template <class A, int N, class T>
__forceinline__ u32 window_word(const Lanes<T, N> (&channels)[A::channels], int plane, int index) {
    constexpr Window window = A::window(N);
    constexpr int across = Window::magnitude(window.step);
    const auto piece = [&](int sample) PIXFUSE_INLINE {
        const int channel = window.channel_step < 0 ? across - 1 - sample % across : sample % across;
        return channels[plane + channel].piece(window.step < 0 ? N - 1 - sample / across : sample / across);
    };
    if constexpr (sizeof(T) == 1 && window.step == 1) {
        return channels[plane].words[index];
    } else if constexpr (sizeof(T) == 1) {
        return gather(piece(4 * index), piece(4 * index + 1), piece(4 * index + 2), piece(4 * index + 3));
    } else if constexpr (sizeof(T) == 2) {
        return __byte_perm(to_bits(piece(2 * index)), to_bits(piece(2 * index + 1)), 0x5410);
    } else if constexpr (sizeof(T) == 4) {
        return to_bits(piece(index));
    } else {
        return to_bits(piece(index / 2)) >> index % 2 * 32;
    }
}

template <class A, Mode M, int N, class T>
__forceinline__ void store(const Plane& plane, Position at, const Lanes<T, N> (&channels)[A::channels]) {
    constexpr Window window = A::window(N);
    if constexpr (M == Mode::samples || M == Mode::spaced || !window.chunked() || !window.dense) {
#pragma unroll
        for (int i = 0; i < N * A::channels; ++i) {
            A::template sample<M>(plane, at, i / A::channels, i % A::channels) =
                channels[i % A::channels][i / A::channels];
        }
    } else {
#pragma unroll
        for (int p = 0; p < window.planes; ++p) {
            alignas(window.chunk) u32 words[window.bytes / 4];
#pragma unroll
            for (int i = 0; i < window.bytes / 4; ++i) {
                words[i] = window_word<A>(channels, p, i);
            }
            char* start = A::window_at(plane, at, N, p);
            if (M == Mode::aligned || u64(start) % window.chunk == 0) {
#pragma unroll
                for (int k = 0; k < window.bytes / window.chunk; ++k) {
                    __stwb(reinterpret_cast<Chunk<window.chunk>*>(start) + k,
                           reinterpret_cast<Chunk<window.chunk>*>(words)[k]);
                }
            } else {
                write_unaligned<T>(start, words);
            }
        }
    }
}

/// How many pixels to skip at the start of a row, fewer than N, so that the groups after them are aligned in `plane`.
template <class A, int N>
__forceinline__ u32 pixels_to_alignment(const Plane& plane, u32 item, u32 y) {
    constexpr Window window = A::window(N);
    if constexpr (window.chunked()) {
        constexpr int pixel_bytes = window.step * int(sizeof(typename A::Sample));
        constexpr int even = (pixel_bytes | window.chunk) & -(pixel_bytes | window.chunk);
        // Modulo 16, an odd number's inverse is its cube.
        constexpr u32 odd = pixel_bytes / even;
        return -u32(u64(A::window_at(plane, {item, y, 0}, N))) / even * (odd * odd * odd) % (window.chunk / even);
    } else {
        return 0;
    }
}

}  // namespace pixfuse::gpu
