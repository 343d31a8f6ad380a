#pragma once

// The walk for stages that read transposed operands. A block copies a tile of each into shared memory along its own
// rows, turning squares of `Stage::square` pixels in registers, and then visits the tile along the stage's rows.

#include "cuda/device/traversal.cuh"

namespace pixfuse::gpu {

template <class Stage, int Index, class A>
struct TileLoad {
    using T = typename A::Sample;
    static constexpr int n = Stage::square;
    static constexpr int across = Stage::tile_width;
    static constexpr int down = Stage::tile_height;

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

    Lanes<T, Stage::group> channels[A::channels];

    __forceinline__ void fetch(const Plane&, Position at) {
#pragma unroll
        for (int channel = 0; channel < A::channels; ++channel) {
            alignas(16) Lanes<T, n> squares[Stage::group / n];
#pragma unroll
            for (int i = 0; i < Stage::group / n; ++i) {
                squares[i] = cell(channel, at.y % n, at.y / n % down, at.x / n % across + i);
            }
            channels[channel] = reinterpret_cast<const Lanes<T, Stage::group>&>(squares);
        }
    }

    __forceinline__ void settle() {}
    __forceinline__ T get(int i, int channel) const { return channels[channel][i]; }
    __forceinline__ Lanes<T, Stage::group> lanes(int channel) const { return channels[channel]; }
};

template <class Stage>
struct Tiled {
    template <int Index, class A>
    using Operand = If<A::tiled, TileLoad<Stage, Index, A>, Load<A, Stage::group, Stage::mode>>;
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
        constexpr u32 n = Stage::square;
        constexpr u32 group = Stage::group;
        constexpr u32 across = Stage::tile_width;
        constexpr u32 lanes = across * n / group;
        constexpr u32 tile_rows = Stage::tile_height * n;
        const auto& p = context.p;
        const u32 width = p.width / group * group;
        const u32 height = p.height / n * n;
        const u32 tiles_per_row = (width + across * n - 1) / (across * n);
        u32 tile_y = width == 0 ? height : share.block / tiles_per_row;
        u32 tile_x = share.block - tile_y * tiles_per_row;
#pragma unroll 1
        while (u64(tile_y) * tile_rows < height) {
            const Position corner{share.item, tile_y * tile_rows, tile_x * across * n};
            typename Stage::template Loads<Tiled<Stage>> loads;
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
                visit_groups<Stage, Tiled<Stage>>(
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
