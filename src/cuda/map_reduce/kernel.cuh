#pragma once

// The kernel for pointwise stores, and for the totals of each image, box or row.

#include "cuda/device/combine.cuh"
#include "cuda/device/traversal.cuh"

namespace pixfuse::gpu {

/// Reduces the totals of a block into its first thread.
template <class Stage, class Totals>
__forceinline__ void merge_block(Totals& totals) {
    Totals* warps = shared_totals<Totals, Stage::threads / 32>();
    // One copy of the code serves both levels, which keeps compiling quick.
#pragma unroll 1
    for (bool complete = blockDim.x == 32;; complete = true) {
        totals.zip(totals, [](auto& total, const auto&) PIXFUSE_INLINE { merge_warp(total); });
        if (complete) {
            return;
        }
        if (threadIdx.x % 32 == 0) {
            warps[threadIdx.x / 32] = totals;
        }
        __syncthreads();
        if (threadIdx.x >= 32) {
            return;
        }
        totals = threadIdx.x < blockDim.x / 32 ? warps[threadIdx.x] : Totals();
    }
}

/// Reduces an item's totals over its threads and blocks. The last block runs the finalize step.
template <class Stage, class Totals>
__forceinline__ void finish_item(const typename Stage::Context& context, Share share, u32 item, Totals totals) {
    const auto& p = context.p;
    Totals* partials = reinterpret_cast<Totals*>(p.scratch) + item * p.blocks;
    // With no accumulators there may still be results, which are constants.
#pragma unroll 1
    for (bool complete = p.blocks == 1; Stage::accumulator_count > 0; complete = true) {
        merge_block<Stage>(totals);
        if (complete) {
            break;
        }
        if (threadIdx.x == 0) {
            totals.zip(totals, [](auto& total, const auto&) PIXFUSE_INLINE { centre(total); });
            partials[share.block] = totals;
        }
        if (!is_last_block(p.tickets + item, p.blocks)) {
            return;
        }
        totals = Totals();
#pragma unroll 1
        for (u32 block = threadIdx.x; block < p.blocks; block += blockDim.x) {
            merge_totals(totals, partials[block]);
        }
    }
    if (threadIdx.x == 0) {
        Stage::finalize(p, totals, {share.item, share.first_row, 0});
    }
}

template <class Stage, class Traversal, bool EachRow>
__forceinline__ void map_reduce_kernel(const typename Stage::Parameters& p) {
    const u32 item = blockIdx.x / p.blocks;
    const u32 block = blockIdx.x - item * p.blocks;
    const Share share = EachRow ? share_of_blocks(item / p.height, item % p.height, 1, block, p.blocks)
                                : share_of_blocks(item, 0, p.height, block, p.blocks);
    Stage::fill_tables(p);
    wait_for_earlier_work();
    const auto pixels = Traversal::template pixels_of<Stage>(p, share);
    const typename Stage::Context context(p, pixels.item);
    typename Stage::Accumulators accumulators;
    Traversal::template run<Stage>(context, pixels, [&](const auto& values, Position at, auto arrival) PIXFUSE_INLINE {
        Stage::template stores<decltype(arrival)::mode>(p, values, at);
        const Places places = Stage::transposed ? Places{s64(u64(at.x) * p.height + at.y), p.height}
                                                : Places{s64(u64(at.y) * p.width + at.x)};
        accumulators.template add<decltype(arrival)::in_order && !Stage::transposed>(values, places, arrival.skipped);
    });
    finish_item<Stage>(context, share, item, accumulators.totals());
}

}  // namespace pixfuse::gpu
