#pragma once

// The resize kernel for shrinks so strong that no tile's input fits in shared memory. Each pass is a separate launch,
// in which a thread makes one pixel and computes each weight as it needs it.

#include "cuda/resize/kernel.cuh"

namespace pixfuse::gpu {

template <class Config>
struct UnfusedTiles {
    using Passes = typename Config::Passes;
    using Middle = Samples<typename Passes::Vertical::In, Config::planes>;

    /// The first pass's results in scratch: one pixel for each thread that the item has in that launch.
    static __forceinline__ Middle* middle(const Item<Config>& item) {
        return reinterpret_cast<Middle*>(item.p.resize.middle) +
               u64(item.index) * item.p.resize.middle_blocks * resize_threads;
    }

    /// If the vertical pass comes first, its results leave out the rows of padding above the image.
    static __forceinline__ u32 first_row(const ir::Axes& axes) { return ::max(axes.placed.vertical.start, 0LL); }

    template <class Pass, class Read>
    static __forceinline__ auto blend(const Pass& pass, const Line& line, Read read) {
        Sums<Pass, Config::planes> sums(pass);
        const ir::Taps<Config::rule, Config::wide> taps(line.axis, line.index);
#pragma unroll 1
        for (int k = 0; k < taps.count; ++k) {
            sums.add(pass.weight(taps.weight(k)), read(taps.first + k));
        }
        return sums.finish();
    }

    static __forceinline__ void either_pass(const ResizeParameters<Config>& p) {
        if (p.resize.is_first_pass != 0) {
            first_pass(p);
        } else {
            resize_kernel<Config, UnfusedTiles>(p);
        }
    }

    static __forceinline__ void first_pass(const ResizeParameters<Config>& p) {
        Config::Input::fill_tables(p.input);
        wait_for_earlier_work();
        const Item<Config> item(p, blockIdx.x / p.resize.middle_blocks);
        const ir::Axes axes = item.axes();
        const bool vertical = Item<Config>::may_go_vertical_first && axes.vertical_first;
        const u32 width = vertical ? item.region.width : p.stage.width;
        const u64 pixel = u64(blockIdx.x % p.resize.middle_blocks) * resize_threads + threadIdx.x;
        const u64 y = pixel / width;
        const u32 x = pixel - y * width;
        const Line line(axes, vertical, vertical ? first_row(axes) + y : x);
        if (item.is_ours && y < item.region.height && line.is_content) {
            const typename Config::Input::Context context(item.frame, 0);
            middle(item)[pixel] = blend(Passes::horizontal(axes.rounding), line, [&](int k) PIXFUSE_INLINE {
                return item.read(context, item.row(vertical ? k : y), item.region.x + (vertical ? x : k));
            });
        }
    }

    static __forceinline__ void run(const Item<Config>& item, typename Config::Stage::Accumulators& accumulators,
                                    OutputTile tile) {
        wait_for_earlier_work();
        const u32 x = tile.x + (threadIdx.x & ((1 << item.p.resize.column_bits) - 1));
        const u32 y = tile.y + (threadIdx.x >> item.p.resize.column_bits);
        if (x < tile.x + tile.columns && y < tile.y + tile.rows) {
            const ir::Axes axes = item.axes();
            const bool horizontal = Item<Config>::may_go_vertical_first && axes.vertical_first;
            const bool is_content = Line(axes, true, y).is_content && Line(axes, false, x).is_content;
            auto results = item.padding();
            if (is_content) {
                results = blend(
                    Passes::vertical(axes.rounding), Line(axes, !horizontal, horizontal ? x : y),
                    [&](int k) PIXFUSE_INLINE {
                        return middle(item)[horizontal ? u64(y - first_row(axes)) * item.region.width + k
                                                       : u64(item.row(k) - item.region.y) * item.p.stage.width + x];
                    });
            }
            Epilogue<Config>(item, accumulators, x)(y, results);
        }
    }
};

}  // namespace pixfuse::gpu
