#pragma once

// An `ir::LineBuffer` in a thread's registers: the latest rows of its group, with the pixels to either side that its
// taps reach. Those come from the neighbouring lanes, or from the border.

#include "cuda/device/warp.cuh"
#include "cuda/stencil/latest_rows.cuh"
#include "cuda/stencil/pairs.cuh"

namespace pixfuse::gpu {

/// Where a thread's group is, and the image's size, in the stage's own pixels.
struct StencilPlace {
    int x, width, height;
};

/// Shared memory for one row of a narrow image.
__forceinline__ u64* narrow_row() {
    __shared__ u64 row[narrow_stencil_threads];
    return row;
}

template <class T>
using CellOf = If<is_float<T> || sizeof(T) == 8, T, If<is_signed<T>, s32, u32>>;

/// `Reach` counts the stage's own pixels, of which `Channels` make a true one. A group of one pixel is of a narrow
/// image, whose row is in one block.
template <class T, int N, int Rows, int ReachY, int Reach, int Channels, ir::Border Border, bool InPairs>
struct LineBuffer : LatestRows<CellOf<T>, (InPairs ? N / 2 : N) + 2 * Reach, Rows, ReachY, Border> {
    using Cell = CellOf<T>;
    using LineBuffer::LatestRows::cells;
    static constexpr int columns = LineBuffer::LatestRows::columns;
    static constexpr int inset = LineBuffer::LatestRows::inset;

    __forceinline__ T get(int age, int i) const {
        const Cell cell = cells[Rows - 1 - age][Reach + (InPairs && i >= N / 2 ? i - N / 2 : i)];
        if constexpr (InPairs) {
            return T(i >= N / 2 ? cell >> 16 : cell & 0xffff);
        } else {
            if constexpr (sizeof(T) < 4) {
                __builtin_assume(cell == Cell(T(cell)));
            }
            return T(cell);
        }
    }

    __forceinline__ Lanes<T, N> lanes(int age) const {
        return Lanes<T, N>::from([&](int i) PIXFUSE_INLINE { return piece_of(get(age, i)); });
    }

    __forceinline__ Pairs<T, N> pairs(int age, int offset) const {
        return pairs::from<T, N>([&](int i) PIXFUSE_INLINE { return cells[Rows - 1 - age][Reach + offset + i]; });
    }

    /// Sets the newest row, which is row `y` of the image. All the threads of a warp, or of a narrow image's block,
    /// must.
    template <class Values>
    __forceinline__ void set(const Values& values, T fill, StencilPlace place, int y) {
        Cell line[N + 2 * Reach];
        repeat<N>([&](int i) PIXFUSE_INLINE { line[Reach + i] = values[i]; });
        if constexpr (N == 1 && Reach > 0) {
            exchange_in_block(line, fill, place);
        } else if constexpr (Reach > 0) {
            exchange_in_warp(line);
            if constexpr (Border != ir::Border::wrap) {
                add_border<false>(line, fill, place.x);
                add_border<true>(line, fill, place.width - place.x - N);
            }
        }
        repeat<columns>([&](int i) PIXFUSE_INLINE {
            if constexpr (InPairs) {
                const bool is_own = i >= Reach + inset * Channels && i < Reach + N / 2 - inset * Channels;
                cells[Rows - 1][i] =
                    is_own ? pair_of(values, i - Reach) : __byte_perm(line[i], line[i + N / 2], 0x5410);
            } else {
                cells[Rows - 1][i] = line[i];
            }
        });
        this->end_row(InPairs ? Cell(u32(fill) * 0x10001) : Cell(fill), y, place.height);
    }

private:
    static __forceinline__ u32 pair_of(const Pairs<T, N>& values, int i) { return values.words[i]; }

    static __forceinline__ u32 pair_of(const Lanes<T, N>& values, int i) {
        if constexpr (sizeof(T) == 1 && N >= 8) {
            // Two pixels of each half are brought together first, so that two pairs take three instructions.
            const u32 both =
                __byte_perm(values.words[i / 4], values.words[(i + N / 2) / 4], i % 4 < 2 ? 0x5410 : 0x7632);
            return __byte_perm(both, 0, i % 2 == 0 ? 0x4240 : 0x4341);
        } else {
            return u32(values[i]) | u32(values[i + N / 2]) << 16;
        }
    }

    static __forceinline__ void exchange_in_warp(Cell (&line)[N + 2 * Reach]) {
        repeat<Reach>([&](int i) PIXFUSE_INLINE {
            line[Reach - 1 - i] = __shfl_up_sync(whole_warp, line[Reach + N - 1 - i % N], i / N + 1);
            line[Reach + N + i] = __shfl_down_sync(whole_warp, line[Reach + i % N], i / N + 1);
        });
    }

    static __forceinline__ void exchange_in_block(Cell (&line)[N + 2 * Reach], T fill, StencilPlace place) {
        Cell* const row = reinterpret_cast<Cell*>(narrow_row());
        row[threadIdx.x] = line[Reach];
        __syncthreads();
        repeat<2 * Reach / Channels + 1>([&](int i) PIXFUSE_INLINE {
            const int source =
                ir::source_index(Border, place.x / Channels + i - Reach / Channels, place.width / Channels);
            line[i * Channels] = source < 0 ? Cell(fill) : row[source * Channels + place.x % Channels];
        });
        __syncthreads();
    }

    /// `distance` is from the image's edge to the group's. It is a multiple of the group wherever a result depends on
    /// it, so each pixel of the border has a source that is known when compiling.
    template <bool Right>
    static __forceinline__ void add_border(Cell (&line)[N + 2 * Reach], T fill, int distance) {
        repeat<(Reach + inset * Channels + N - 1) / N>([&](int groups) PIXFUSE_INLINE {
            const auto from_edge = [&](int i) PIXFUSE_INLINE -> Cell& {
                return line[Right ? Reach + N - 1 + groups * N - i : Reach - groups * N + i];
            };
            repeat<Reach + inset * Channels>([&](int i) PIXFUSE_INLINE {
                if (const int place = i - Reach; place >= groups * N - Reach) {
                    const int source = ir::source_sample(Border, place, 1024 * Channels, Channels);
                    from_edge(place) = distance != groups * N ? from_edge(place)
                                       : source < 0           ? Cell(fill)
                                                              : from_edge(source);
                }
            });
        });
    }
};

/// The bytes of one channel under the `inner` border. That has no taps to either side, so they stay four to a word.
template <class T, int N, int Rows>
struct InnerBytes : LatestRows<u32, N / 4, Rows, 1, ir::Border::inner> {
    __forceinline__ Lanes<T, N> lanes(int age) const {
        Lanes<T, N> row;
        repeat<N / 4>([&](int i) PIXFUSE_INLINE { row.words[i] = this->cells[Rows - 1 - age][i]; });
        return row;
    }

    __forceinline__ T get(int age, int i) const { return lanes(age)[i]; }

    __forceinline__ void set(const Lanes<T, N>& values, T /*fill*/, StencilPlace place, int y) {
        u32* const row = this->cells[Rows - 1];
        repeat<N / 4>([&](int i) PIXFUSE_INLINE { row[i] = values.words[i]; });
        row[0] = __byte_perm(row[0], 0, place.x == 0 ? 0x3211 : 0x3210);
        row[N / 4 - 1] = __byte_perm(row[N / 4 - 1], 0, place.x + N == place.width ? 0x2210 : 0x3210);
        this->end_row(0, y, place.height);
    }
};

}  // namespace pixfuse::gpu
