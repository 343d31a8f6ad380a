#pragma once

// Shrinks so strong that no tile's source fits in shared memory. Each pass is a launch, in which a thread makes one
// pixel and works out each weight as it needs it.

#include "cuda/resize/kernel.cuh"

namespace pixfuse::gpu {

template <class Core>
struct ExtremeTiles {
    using Passes = typename Core::Passes;
    using Middle = Samples<typename Passes::Vertical::In, Core::planes>;

    /// An item has a pixel for each of its threads in the first launch.
    static __forceinline__ Middle* middle(const Item<Core>& item) {
        return reinterpret_cast<Middle*>(item.p.core.middle) +
               u64(item.index) * item.p.core.middle_blocks * resize_threads;
    }

    /// If the pass down comes first, the rows of padding above the image are left out of its results.
    static __forceinline__ u32 first_row(const ir::Axes& axes) { return ::max(axes.placed.vertical.start, 0LL); }

    template <class Pass, class Read>
    static __forceinline__ auto blend(const Pass& pass, const Line& line, Read read) {
        Sums<Pass, Core::planes> sums(pass);
        const ir::Taps<Core::rule, Core::wide> taps(line.axis, line.index);
#pragma unroll 1
        for (int k = 0; k < taps.count; ++k) {
            sums.add(pass.weight(taps.weight(k)), read(taps.first + k));
        }
        return sums.finish();
    }

    static __forceinline__ void either_pass(const ResizeParameters<Core>& p) {
        if (p.core.is_first_pass != 0) {
            first_pass(p);
        } else {
            resize<Core, ExtremeTiles>(p);
        }
    }

    static __forceinline__ void first_pass(const ResizeParameters<Core>& p) {
        Core::Source::fill_tables(p.source);
        wait_for_earlier_work();
        const Item<Core> item(p, blockIdx.x / p.core.middle_blocks);
        const ir::Axes axes = item.axes();
        const bool vertical = Item<Core>::may_go_vertical_first && axes.vertical_first;
        const u32 width = vertical ? item.region.width : p.stage.width;
        const u64 pixel = u64(blockIdx.x % p.core.middle_blocks) * resize_threads + threadIdx.x;
        const u64 y = pixel / width;
        const u32 x = pixel - y * width;
        const Line line(axes, vertical, vertical ? first_row(axes) + y : x);
        if (item.is_ours && y < item.region.height && line.is_content) {
            const typename Core::Source::Context context(item.frame, 0);
            middle(item)[pixel] = blend(Passes::horizontal(axes.rounding), line, [&](int k) PIXFUSE_INLINE {
                return item.read(context, item.row(vertical ? k : y), item.region.x + (vertical ? x : k));
            });
        }
    }

    static __forceinline__ void run(const Item<Core>& item, typename Core::Stage::Accumulators& accumulators,
                                    OutputTile tile) {
        wait_for_earlier_work();
        const u32 x = tile.x + (threadIdx.x & ((1 << item.p.core.column_bits) - 1));
        const u32 y = tile.y + (threadIdx.x >> item.p.core.column_bits);
        if (x < tile.x + tile.columns && y < tile.y + tile.rows) {
            const ir::Axes axes = item.axes();
            const bool horizontal = Item<Core>::may_go_vertical_first && axes.vertical_first;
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
            Epilogue<Core>(item, accumulators, x)(y, results);
        }
    }
};

}  // namespace pixfuse::gpu
