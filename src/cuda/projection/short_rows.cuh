#pragma once

// The kernel for the totals of rows that are too short to keep a warp busy. Each row gets a few lanes.

#include "cuda/device/accumulators.cuh"
#include "cuda/device/traversal.cuh"

namespace pixfuse::gpu {

template <class Stage>
__forceinline__ void short_rows_kernel(const typename Stage::Parameters& p) {
    const u32 lanes = 1 << p.lane_bits;
    const u32 item = blockIdx.x / p.blocks;
    const u32 y = (blockIdx.x - item * p.blocks) * (Stage::threads >> p.lane_bits) + (threadIdx.x >> p.lane_bits);
    const Share share{item, y, y < p.height, threadIdx.x & (lanes - 1), lanes};
    Stage::fill_tables(p);
    wait_for_earlier_work();
    const typename Stage::Context context(p, item);
    typename Stage::Accumulators accumulators;
    RowTraversal::run<Stage>(context, share, [&](const auto& values, Position, auto arrival) PIXFUSE_INLINE {
        accumulators.template add<false>(values, {}, arrival.skipped);
    });
    auto totals = accumulators.totals();
    totals.zip(totals, [&](auto& total, const auto&) PIXFUSE_INLINE { merge_by_shuffles(total, lanes); });
    if (share.rows != 0 && share.thread == 0) {
        Stage::finalize(p, totals, {item, y, 0});
    }
}

}  // namespace pixfuse::gpu
