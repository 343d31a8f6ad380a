#pragma once

// Writes a thread's group of pixels to one output.

#include "cuda/device/load.cuh"

namespace pixfuse::gpu {

/// A staged store. Lanes whose groups are contiguous in memory pass them through shared memory and write them together,
/// so that each store fills whole sectors however wide or unaligned a group is. The block's dynamic shared memory
/// starts with `Staged` bytes for each thread.
template <class T, int ChunkBytes, bool Aligned, int Staged, int Words>
__forceinline__ void write_in_runs(char* start, const u32 (&words)[Words]) {
    extern __shared__ uint4 dynamic_memory[];
    using Part = Chunk<ChunkBytes>;
    constexpr int parts = 4 * Words / ChunkBytes;
    const u32 lane = threadIdx.x % 32;
    const u32 active = __activemask();
    const bool follows = __shfl_up_sync(active, u64(start), 1) + 4 * Words == u64(start);
    const u32 joined = __ballot_sync(active, follows) & active << 1;
    const u32 first = 31 - __clz(~joined & ~0u >> (31 - lane));
    const u32 length = __ffs(~(joined >> first >> 1));
    const u32 rank = lane - first;
    char* const to = start - rank * (4 * Words);
    // A run keeps to its own lanes' memory: the other lanes may be busy with another output.
    Part* const from = reinterpret_cast<Part*>(dynamic_memory + (threadIdx.x - rank) * (Staged / 16));
#pragma unroll
    for (int k = 0; k < parts; ++k) {
        from[rank * parts + k] = reinterpret_cast<const Part*>(words)[k];
    }
    __syncwarp(active);
    if (Aligned || (ChunkBytes > 4 && u64(to) % ChunkBytes == 0)) {
#pragma unroll
        for (int k = 0; k < parts; ++k) {
            __stwb(reinterpret_cast<Part*>(to) + rank + k * length, from[rank + k * length]);
        }
    } else {
        // Whole words lie between a run's first `head` bytes and its last 4 - `head`.
        const u32 head = sizeof(T) < 4 ? -u32(u64(to)) % 4 : 0;
        const u32* const staged = reinterpret_cast<const u32*>(from);
        const u32 last = length * Words - 1;
#pragma unroll
        for (int k = 0; k < Words; ++k) {
            const u32 i = rank + k * length;
            if (k + 1 < Words || head == 0 || i < last) {
                __stwb(reinterpret_cast<u32*>(to + head) + i,
                       sizeof(T) >= 4 ? staged[i] : __funnelshift_r(staged[i], staged[i + (head != 0)], 8 * head));
            }
        }
#pragma unroll 1
        for (u32 byte = rank * sizeof(T); head != 0 && byte < 4; byte += length * sizeof(T)) {
            const u32 offset = byte + (int(byte) < int(head) ? 0 : 4 * last);
            *reinterpret_cast<Bits<T>*>(to + offset) = reinterpret_cast<const Bits<T>*>(from)[offset / sizeof(T)];
        }
    }
    __syncwarp(active);
}

/// Word `index` of a dense group, with its channels interleaved as they are in memory.
template <class A, int N, class T>
__forceinline__ u32 group_word(const Lanes<T, N> (&channels)[A::channels], int plane, int index) {
    constexpr GroupLayout layout = A::layout(N);
    constexpr int stride = GroupLayout::magnitude(layout.step);
    const auto piece = [&](int sample) PIXFUSE_INLINE {
        const int channel = layout.channel_step < 0 ? stride - 1 - sample % stride : sample % stride;
        return channels[plane + channel].piece(layout.step < 0 ? N - 1 - sample / stride : sample / stride);
    };
    if constexpr (sizeof(T) == 1 && layout.step == 1) {
        return channels[plane].words[index];
    } else if constexpr (sizeof(T) == 1) {
        return pack_bytes(piece(4 * index), piece(4 * index + 1), piece(4 * index + 2), piece(4 * index + 3));
    } else if constexpr (sizeof(T) == 2) {
        return __byte_perm(to_bits(piece(2 * index)), to_bits(piece(2 * index + 1)), 0x5410);
    } else if constexpr (sizeof(T) == 4) {
        return to_bits(piece(index));
    } else {
        return to_bits(piece(index / 2)) >> index % 2 * 32;
    }
}

template <class A, Mode M, int N, class T, int Staged>
__forceinline__ void store(const Plane& plane, Position at, const Lanes<T, N> (&channels)[A::channels]) {
    constexpr GroupLayout layout = A::layout(N);
    constexpr bool in_words = (M == Mode::aligned || M == Mode::shifted) && layout.chunked() && layout.dense;
    constexpr bool aligned = M == Mode::aligned || layout.chunk == sizeof(T);
    constexpr bool stages = layout.bytes <= Staged;
    if constexpr (!in_words) {
#pragma unroll
        for (int i = 0; i < N * A::channels; ++i) {
            A::template sample<M>(plane, at, i / A::channels, i % A::channels) =
                channels[i % A::channels][i / A::channels];
        }
    } else {
#pragma unroll
        for (int p = 0; p < layout.planes; ++p) {
            alignas(layout.chunk) u32 words[layout.bytes / 4];
#pragma unroll
            for (int i = 0; i < layout.bytes / 4; ++i) {
                words[i] = group_word<A>(channels, p, i);
            }
            char* start = A::group_start(plane, at, N, p);
            if (!(stages && layout.scatters()) && (aligned || u64(start) % layout.chunk == 0)) {
#pragma unroll
                for (int k = 0; k < layout.bytes / layout.chunk; ++k) {
                    __stwb(reinterpret_cast<Chunk<layout.chunk>*>(start) + k,
                           reinterpret_cast<Chunk<layout.chunk>*>(words)[k]);
                }
            } else if constexpr (stages) {
                write_in_runs<T, layout.chunk, aligned, Staged>(start, words);
            } else {
                using Part = If<sizeof(T) == 8, u32, Bits<T>>;
#pragma unroll
                for (int i = 0; i < layout.bytes; i += sizeof(Part)) {
                    *reinterpret_cast<Part*>(start + i) = words[i / 4] >> i % 4 * 8;
                }
            }
        }
    }
}

/// How many pixels to skip at the start of a row, fewer than N, so that the groups after them are aligned in `plane`.
template <class A, int N>
__forceinline__ u32 pixels_to_alignment(const Plane& plane, u32 item, u32 y) {
    constexpr GroupLayout layout = A::layout(N);
    if constexpr (layout.chunked()) {
        constexpr int pixel_bytes = layout.step * int(sizeof(typename A::Sample));
        constexpr int even = (pixel_bytes | layout.chunk) & -(pixel_bytes | layout.chunk);
        // Modulo 16, an odd number's inverse is its cube.
        constexpr u32 odd = pixel_bytes / even;
        return -u32(u64(A::group_start(plane, {item, y, 0}, N))) / even * (odd * odd * odd) % (layout.chunk / even);
    } else {
        return 0;
    }
}

}  // namespace pixfuse::gpu
