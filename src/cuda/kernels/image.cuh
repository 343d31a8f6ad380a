#pragma once

// The kernel for stores, and for the totals of each image or of each row.

#include "cuda/kernels/combine.cuh"
#include "cuda/kernels/walk.cuh"

namespace pixfuse::gpu {

/// Into the block's first thread.
template <class Stage, class Totals>
__forceinline__ void merge_block(Totals& totals) {
    const auto across_warp = [&]() PIXFUSE_INLINE {
        totals.zip(totals, [](auto& total, const auto&) PIXFUSE_INLINE { merge_warp(total); });
    };
    across_warp();
    if constexpr (Stage::threads > 32) {
        if (blockDim.x > 32) {
            Totals* warps = shared_totals<Totals, Stage::threads / 32>();
            if (threadIdx.x % 32 == 0) {
                warps[threadIdx.x / 32] = totals;
            }
            __syncthreads();
            if (threadIdx.x < 32) {
                totals = threadIdx.x < blockDim.x / 32 ? warps[threadIdx.x] : Totals();
                across_warp();
            }
        }
    }
}

template <class Stage, class Totals>
__forceinline__ void finish_item(const typename Stage::Context& context, Share share, u32 item, Totals totals) {
    const auto& p = context.p;
    Totals* partials = reinterpret_cast<Totals*>(p.scratch) + item * p.blocks;
#pragma unroll 1
    for (bool complete = p.blocks == 1;; complete = true) {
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
        Stage::finisher(p, totals, {share.item, share.first_row, 0});
    }
}

template <class Stage, class Walk, bool EachRow>
__forceinline__ void sweep_image(const typename Stage::Parameters& p) {
    const u32 item = blockIdx.x / p.blocks;
    const u32 block = blockIdx.x - item * p.blocks;
    const Share share = EachRow ? Share{item / p.height, item % p.height, 1, block} : Share{item, 0, p.height, block};
    Stage::fill_tables(p);
    wait_for_earlier_work();
    const typename Stage::Context context(p, share.item);
    typename Stage::Sinks sinks;
    Walk::template run<Stage>(context, share, [&](const auto& values, Position at, auto arrival) PIXFUSE_INLINE {
        Stage::template stores<decltype(arrival)::mode>(p, values, at);
        sinks.template add<decltype(arrival)::in_order>(values, u64(at.y) * p.width + at.x);
    });
    if constexpr (Stage::sink_count > 0) {
        finish_item<Stage>(context, share, item, sinks.totals());
    }
}

}  // namespace pixfuse::gpu
