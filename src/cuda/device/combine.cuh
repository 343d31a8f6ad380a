#pragma once

// Brings the totals of several blocks together in one launch: each leaves its own in scratch and takes a ticket, and
// the block that takes the last merges them all in a fixed order, so that float totals repeat bit for bit.

#include "cuda/device/accumulators.cuh"

namespace pixfuse::gpu {

/// Shared memory for `Count` totals, which have initialisers and so cannot be declared there.
template <class Totals, int Count>
__forceinline__ Totals* shared_totals() {
    __shared__ __align__(16) char storage[Count * sizeof(Totals)];
    return reinterpret_cast<Totals*>(storage);
}

template <class Totals>
__forceinline__ void merge_totals(Totals& into, const Totals& other) {
    into.zip(other, [](auto& total, const auto& next) PIXFUSE_INLINE { total.merge(next); });
}

template <class Total>
__forceinline__ void centre(Total&) {}

__forceinline__ void centre(ir::PivotMoments& moments) { moments.centre(); }

/// Call it from all threads, after they have written what the last block is to read. The ticket resets itself.
__forceinline__ bool is_last_block(u32* ticket, u32 blocks) {
    __shared__ bool last;
    __syncthreads();
    if (threadIdx.x == 0) {
        u32 taken;
        asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(taken)
                     : "l"(ticket), "r"(blocks - 1)
                     : "memory");
        last = taken == blocks - 1;
    }
    __syncthreads();
    return last;
}

}  // namespace pixfuse::gpu
