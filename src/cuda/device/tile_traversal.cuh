#pragma once

// The traversal for stages that read transposed images. A block reads a tile of each in the image's own memory order,
// transposes squares of `Stage::square` pixels in registers, and writes them to shared memory. It then visits the tile
// in the stage's row order, so that both loads and stores are coalesced.

#include "cuda/device/traversal.cuh"

namespace pixfuse::gpu {

template <class Stage, int Index, class A>
struct TileLoad {
    using T = typename A::Sample;
    static constexpr int n = Stage::square;
    static constexpr int tile_width = Stage::tile_width;
    static constexpr int tile_height = Stage::tile_height;

    /// Row `k` of square `i` is kept at [k][i]. Rows are padded by one cell, so that neither filling nor reading has a
    /// bank conflict.
    static __forceinline__ Lanes<T, n>& cell(int channel, int k, int square_y, int square_x) {
        __shared__ Lanes<T, n> cells[A::channels][n][tile_height][tile_width + 1];
        return cells[channel][k][square_y][square_x];
    }

    /// `last` is the corner of the image's last whole square. Squares past it repeat it.
    static __forceinline__ void fill(const Plane& plane, Position corner, Position last) {
        constexpr int rounds = (tile_width * tile_height + Stage::threads - 1) / Stage::threads;
        const Plane transposed{plane.data, plane.pixel, plane.row, plane.channel, plane.batch, plane.end};
        Load<typename A::Transpose, n, Stage::mode> columns[rounds][n];
#pragma unroll
        for (int i = 0; i < rounds * n; ++i) {
            const u32 square = (i / n * Stage::threads + threadIdx.x) % (tile_width * tile_height);
            columns[i / n][i % n].fetch(transposed,
                                        {corner.item, ::min(corner.x + square / tile_height * n, last.x) + i % n,
                                         ::min(corner.y + square % tile_height * n, last.y)});
        }
#pragma unroll
        for (int round = 0; round < rounds; ++round) {
            const u32 square = round * Stage::threads + threadIdx.x;
#pragma unroll
            for (int i = 0; i < n; ++i) {
                columns[round][i].settle();
            }
#pragma unroll
            for (int i = 0; i < A::channels * n &&
                            (tile_width * tile_height >= Stage::threads || square < tile_width * tile_height);
                 ++i) {
                cell(i / n, i % n, square % tile_height, square / tile_height) =
                    Lanes<T, n>::from([&](int x) PIXFUSE_INLINE { return columns[round][x].piece(i % n, i / n); });
            }
        }
    }

    Lanes<T, Stage::group> channels[A::channels];

    __forceinline__ void fetch(const Plane&, Position at) {
#pragma unroll
        for (int channel = 0; channel < A::channels; ++channel) {
            alignas(16) Lanes<T, n> squares[Stage::group / n];
#pragma unroll
            for (int i = 0; i < Stage::group / n; ++i) {
                squares[i] = cell(channel, at.y % n, at.y / n % tile_height, at.x / n % tile_width + i);
            }
            channels[channel] = reinterpret_cast<const Lanes<T, Stage::group>&>(squares);
        }
    }

    __forceinline__ void settle() {}
    __forceinline__ T get(int i, int channel) const { return channels[channel][i]; }
    __forceinline__ Lanes<T, Stage::group> lanes(int channel) const { return channels[channel]; }
};

template <class Stage>
struct TileLoads : DirectLoads<Stage::group, Stage::mode> {
    template <int Index, class A>
    using LoadOf = If<A::tiled, TileLoad<Stage, Index, A>, Load<A, Stage::group, Stage::mode>>;
};

struct TileTraversal : WholeImages {
    template <class Stage, int Index, class A>
    static __forceinline__ void fill(TileLoad<Stage, Index, A>& load, const Plane& plane, Position corner,
                                     Position last) {
        load.fill(plane, corner, last);
    }

    template <class Other>
    static __forceinline__ void fill(Other&, const Plane&, Position, Position) {}

    template <class Stage, class Visit>
    static __forceinline__ void run(const typename Stage::Context& context, Share share, Visit visit) {
        constexpr u32 n = Stage::square;
        constexpr u32 group = Stage::group;
        constexpr u32 tile_width = Stage::tile_width;
        constexpr u32 lanes = tile_width * n / group;
        constexpr u32 tile_rows = Stage::tile_height * n;
        const auto& p = context.p;
        const u32 width = p.width / group * group;
        const u32 height = p.height / n * n;
        const u32 tiles_per_row = (width + tile_width * n - 1) / (tile_width * n);
        u32 tile_y = width == 0 ? height : share.block / tiles_per_row;
        u32 tile_x = share.block - tile_y * tiles_per_row;
#pragma unroll 1
        while (u64(tile_y) * tile_rows < height) {
            const Position corner{share.item, tile_y * tile_rows, tile_x * tile_width * n};
            typename Stage::template Loads<TileLoads<Stage>> loads;
            loads.each([&](auto& load, int index) PIXFUSE_INLINE {
                fill(load, p.planes[index], corner, {share.item, height - n, width - n});
            });
            __syncthreads();
            u32 row = threadIdx.x / lanes;
            const auto next = [&](Position& at) PIXFUSE_INLINE {
                at = {share.item, corner.y + row, corner.x + threadIdx.x % lanes * group};
                const bool inside = row < tile_rows && at.y < height && at.x < width;
                row += Stage::threads / lanes;
                return inside;
            };
#pragma unroll 1
            while (row < tile_rows) {
                visit_groups<Stage, TileLoads<Stage>>(
                    context, next, [](Position) { return Arrival<Stage::mode, false>(); }, visit);
            }
            __syncthreads();
            tile_x += p.step_inner;
            tile_y += p.step_outer + (tile_x >= tiles_per_row);
            tile_x -= tile_x >= tiles_per_row ? tiles_per_row : 0;
        }
#pragma unroll 1
        for (int bottom = 0; group > 1 && bottom < 2; ++bottom) {
            const auto place = [&](u32 y, u32 x) {
                return Position{share.item, bottom ? height + y : y, bottom ? x : width + x};
            };
            visit_pixels<Stage>(context, share, bottom ? p.height - height : height, bottom ? p.width : p.width - width,
                                place, visit);
        }
    }
};

}  // namespace pixfuse::gpu
