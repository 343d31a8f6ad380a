#pragma once

// The resize kernel for filters with a fixed number of taps, and for OpenCV's area when it halves or enlarges.
// Neighbouring outputs share few input pixels, so each thread reads its own straight from global memory, for several
// rows at once. A block first computes its tile's taps.

#include "cuda/resize/kernel.cuh"

namespace pixfuse::gpu {

template <class Config>
struct DirectTiles {
    using Passes = typename Config::Passes;
    static constexpr int taps = Config::taps;
    static constexpr bool is_area = Config::rule == ir::Rule::opencv_area;
    static constexpr int unroll = Config::Stage::unroll;

    /// Taps past `count` repeat the last place, with a weight of 0. Padding has a `count` of 0.
    template <class Pass>
    struct alignas(taps == 1 ? 4 : 8) Run {
        u32 places[taps];
        typename Pass::Weight weights[taps];
        int count;

        __forceinline__ void set(const Item<Config>& item, const Pass& pass, const Line& line,
                                 const ir::Taps<Config::rule, Config::wide>& found) {
            count = line.is_content ? found.count : 0;
#pragma unroll
            for (int k = 0; k < taps; ++k) {
                const int place = found.first + ::min(k, found.count - 1);
                places[k] = !line.is_content ? 0 : line.axis.vertical ? item.row(place) : item.region.x + place;
                weights[k] = pass.weight(k < count ? found.weight(k) : 0);
            }
        }

        /// Whether tap k is to be added. A weight of 0 would not keep out a NaN.
        __forceinline__ bool has(int k) const { return k == 0 || !is_float<typename Pass::Weight> || k < count; }
    };

    static __forceinline__ void run(const Item<Config>& item, typename Config::Stage::Accumulators& accumulators,
                                    OutputTile tile) {
        __shared__ Run<typename Passes::Horizontal> columns[direct_tile_side];
        __shared__ Run<typename Passes::Vertical> rows[direct_tile_side];
        __shared__ u32 rounding_words[sizeof(ir::AreaRounding) / 4];
        auto& shared_rounding = reinterpret_cast<ir::AreaRounding&>(rounding_words);
        const int width = 1 << item.p.resize.column_bits;
        if (threadIdx.x < width + tile.rows) {
            const bool vertical = threadIdx.x >= width;
            const int i = threadIdx.x - (vertical ? width : 0);
            const ir::Axes axes = item.axes();
            if (is_area && threadIdx.x == 0) {
                shared_rounding = axes.rounding;
            }
            const Line line(axes, vertical, (vertical ? tile.y : tile.x) + i);
            const ir::Taps<Config::rule, Config::wide> found(line.axis, line.is_content ? line.index : 0);
            if (vertical) {
                rows[i].set(item, Passes::vertical(axes.rounding), line, found);
            } else {
                columns[i].set(item, Passes::horizontal(axes.rounding), line, found);
            }
        }
        __syncthreads();
        wait_for_earlier_work();

        const int x = threadIdx.x & (width - 1);
        if (x >= tile.columns) {
            return;
        }
        const auto column = columns[x];
        const ir::AreaRounding rounding = is_area ? shared_rounding : ir::AreaRounding();
        const typename Config::Input::Context context(item.frame, 0);
        const Epilogue<Config> epilogue(item, accumulators, tile.x + x);
#pragma unroll 1
        for (int top = (threadIdx.x >> item.p.resize.column_bits) * unroll; top < tile.rows;
             top += (resize_threads >> item.p.resize.column_bits) * unroll) {
            typename Item<Config>::Results results[unroll]{};
            bool is_padding[unroll];
            bool any_content = false;
#pragma unroll
            for (int i = 0; i < unroll; ++i) {
                is_padding[i] = column.count == 0 || rows[::min(top + i, tile.rows - 1)].count == 0;
                any_content |= !is_padding[i];
            }
            if (any_content) {
                typename Item<Config>::Pixel pixels[unroll][taps][taps];
#pragma unroll
                for (int i = 0; i < unroll * taps * taps; ++i) {
                    const auto& row = rows[::min(top + i / (taps * taps), tile.rows - 1)];
                    pixels[i / (taps * taps)][i / taps % taps][i % taps].fetch(
                        item.frame, {0, row.places[i / taps % taps], column.places[i % taps]});
                }
#pragma unroll
                for (int i = 0; i < unroll; ++i) {
                    results[i] = blend(pixels[i], context, rounding, rows[::min(top + i, tile.rows - 1)], column);
                }
            }
#pragma unroll
            for (int i = 0; i < unroll; ++i) {
                if (top + i < tile.rows) {
                    epilogue(tile.y + top + i, is_padding[i] ? item.padding() : results[i]);
                }
            }
        }
    }

    static __forceinline__ auto blend(typename Item<Config>::Pixel (&pixels)[taps][taps],
                                      const typename Config::Input::Context& context, const ir::AreaRounding& rounding,
                                      const Run<typename Passes::Vertical>& row,
                                      const Run<typename Passes::Horizontal>& column) {
        Sums<typename Passes::Vertical, Config::planes> vertical(Passes::vertical(rounding));
#pragma unroll
        for (int j = 0; j < taps; ++j) {
            Sums<typename Passes::Horizontal, Config::planes> horizontal(Passes::horizontal(rounding));
#pragma unroll
            for (int k = 0; k < taps; ++k) {
                const auto samples = Item<Config>::planes_of(pixels[j][k], context);
                if (column.has(k)) {
                    horizontal.add(column.weights[k], samples);
                }
            }
            if (row.has(j)) {
                vertical.add(row.weights[j], horizontal.finish());
            }
        }
        return vertical.finish();
    }
};

}  // namespace pixfuse::gpu
