#pragma once

// Combines the totals of several blocks within one launch. Each block writes its own to scratch and takes a ticket from
// an atomic counter. The block with the last ticket merges them all in a fixed order, so that float totals repeat bit
// for bit.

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

/// All threads call this, after they have written what the last block is to read. The counter resets itself to zero.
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
