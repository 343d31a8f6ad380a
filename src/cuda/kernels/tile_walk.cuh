#pragma once

// The walk for stages that read transposed operands. A block copies a tile of each into shared memory along its own
// rows, turning squares of `Stage::group` pixels in registers, and then visits the tile along the stage's rows.

#include "cuda/kernels/walk.cuh"

namespace pixfuse::gpu {

template <class Stage, int Index, class A>
struct TileLoad {
    using T = typename A::Sample;
    static constexpr int n = Stage::group;
    static constexpr int across = Stage::tile_across;
    static constexpr int down = Stage::tile_down;

    /// Row `k` of square `i` is kept at [k][i], and rows are one longer than they need be, so that neither filling nor
    /// reading meets a bank conflict.
    static __forceinline__ Lanes<T, n>& cell(int channel, int k, int square_y, int square_x) {
        __shared__ Lanes<T, n> cells[A::channels][n][down][across + 1];
        return cells[channel][k][square_y][square_x];
    }

    /// Squares past `last`, the corner of the image's last whole one, repeat it.
    static __forceinline__ void fill(const Plane& plane, Position corner, Position last) {
        constexpr int rounds = (across * down + Stage::threads - 1) / Stage::threads;
        const Plane turned{plane.data, plane.pixel, plane.row, plane.channel, plane.batch, plane.end};
        Load<typename A::Turned, n, Stage::mode> columns[rounds][n];
#pragma unroll
        for (int i = 0; i < rounds * n; ++i) {
            const u32 square = (i / n * Stage::threads + threadIdx.x) % (across * down);
            columns[i / n][i % n].fetch(turned, {corner.item, ::min(corner.x + square / down * n, last.x) + i % n,
                                                 ::min(corner.y + square % down * n, last.y)});
        }
#pragma unroll
        for (int round = 0; round < rounds; ++round) {
            const u32 square = round * Stage::threads + threadIdx.x;
#pragma unroll
            for (int i = 0; i < n; ++i) {
                columns[round][i].settle();
            }
#pragma unroll
            for (int i = 0; i < A::channels * n && (across * down >= Stage::threads || square < across * down); ++i) {
                cell(i / n, i % n, square % down, square / down) =
                    Lanes<T, n>::from([&](int x) PIXFUSE_INLINE { return columns[round][x].piece(i % n, i / n); });
            }
        }
    }

    Lanes<T, n> channels[A::channels];

    __forceinline__ void fetch(const Plane&, Position at) {
#pragma unroll
        for (int channel = 0; channel < A::channels; ++channel) {
            channels[channel] = cell(channel, at.y % n, at.y / n % down, at.x / n % across);
        }
    }

    __forceinline__ void settle() {}
    __forceinline__ T get(int i, int channel) const { return channels[channel][i]; }
    __forceinline__ Lanes<T, n> lanes(int channel) const { return channels[channel]; }
};

template <class Stage>
struct Tiled {
    template <int Index, class A>
    using Operand = If<A::transposed, TileLoad<Stage, Index, A>, Load<A, Stage::group, Stage::mode>>;
    static constexpr int pixels = Stage::group;
};

struct TileWalk : WholeImages {
    template <class Stage, int Index, class A>
    static __forceinline__ void fill(TileLoad<Stage, Index, A>& load, const Plane& plane, Position corner,
                                     Position last) {
        load.fill(plane, corner, last);
    }

    template <class Other>
    static __forceinline__ void fill(Other&, const Plane&, Position, Position) {}

    template <class Stage, class Visit>
    static __forceinline__ void run(const typename Stage::Context& context, Share share, Visit visit) {
        constexpr u32 n = Stage::group;
        constexpr u32 across = Stage::tile_across;
        constexpr u32 tile_rows = Stage::tile_down * n;
        const auto& p = context.p;
        const u32 width = p.width / n * n;
        const u32 height = p.height / n * n;
        const u32 tiles_across = (width + across * n - 1) / (across * n);
        u32 tile_y = width == 0 ? height : share.block / tiles_across;
        u32 tile_x = share.block - tile_y * tiles_across;
#pragma unroll 1
        while (u64(tile_y) * tile_rows < height) {
            const Position corner{share.item, tile_y * tile_rows, tile_x * across * n};
            typename Stage::template Loads<Tiled<Stage>> loads;
            loads.each([&](auto& load, int index) PIXFUSE_INLINE {
                fill(load, p.planes[index], corner, {share.item, height - n, width - n});
            });
            __syncthreads();
            u32 row = threadIdx.x / across;
            const auto next = [&](Position& at) PIXFUSE_INLINE {
                at = {share.item, corner.y + row, corner.x + threadIdx.x % across * n};
                const bool inside = row < tile_rows && at.y < height && at.x < width;
                row += Stage::threads / across;
                return inside;
            };
#pragma unroll 1
            while (row < tile_rows) {
                visit_groups<Stage, Tiled<Stage>, Arrival<Stage::mode, false>>(context, next, visit);
            }
            __syncthreads();
            tile_x += p.step_groups;
            tile_y += p.step_rows + (tile_x >= tiles_across);
            tile_x -= tile_x >= tiles_across ? tiles_across : 0;
        }
#pragma unroll 1
        for (int bottom = 0; n > 1 && bottom < 2; ++bottom) {
            const auto place = [&](u32 y, u32 x) {
                return Position{share.item, bottom ? height + y : y, bottom ? x : width + x};
            };
            visit_pixels<Stage>(context, share, bottom ? p.height - height : height, bottom ? p.width : p.width - width,
                                place, visit);
        }
    }
};

}  // namespace pixfuse::gpu
