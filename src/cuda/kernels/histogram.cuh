#pragma once

// The kernel for histograms. A block counts in shared memory, with a copy of each counter for each lane as far as they
// fit, so that neither noise nor a flat image makes lanes collide. Counters that do not fit even once are cut into
// slices, each with blocks of its own.

#include "cuda/kernels/sinks.cuh"
#include "cuda/kernels/walk.cuh"

namespace pixfuse::gpu {

struct Counters {
    u32* copies;
    u32 bins, copy_bits, first, count;

    template <class T, int N, class Mask>
    __forceinline__ void add(const Lanes<T, N>& values, const Mask& mask, int channel) const {
#pragma unroll
        for (int i = 0; i < N; ++i) {
            // The counters of u8 bins always fit.
            const u32 counter = channel * bins + values[i] - (sizeof(T) == 1 ? 0 : first);
            if (mask[i] && (sizeof(T) == 1 || counter < count)) {
                atomicAdd(copies + (counter << copy_bits), 1);
            }
        }
    }
};

template <class Stage, class Walk>
__forceinline__ void sweep_histogram(const typename Stage::Parameters& p) {
    extern __shared__ u32 counts[];
    const u32 slice = blockIdx.x % p.slices;
    const u32 item = blockIdx.x / p.slices / p.blocks;
    const u32 copies = 1 << p.copy_bits;
    const u32 first = slice * p.slice_counters;
    const u32 count = ::min(p.slice_counters, Stage::sink_count * p.bins - first);
    for (u32 i = threadIdx.x; i < count * copies; i += blockDim.x) {
        counts[i] = 0;
    }
    __syncthreads();
    Stage::fill_tables(p);
    wait_for_earlier_work();

    const auto pixels =
        Walk::pixels_of(p, share_of_blocks(item, 0, p.height, blockIdx.x / p.slices % p.blocks, p.blocks));
    const typename Stage::Context context(p, pixels.item);
    const Counters counters{counts + (threadIdx.x & (copies - 1)), p.bins, p.copy_bits, first, count};
    Walk::template run<Stage>(
        context, pixels, [&](const auto& values, Position, auto) PIXFUSE_INLINE { Stage::count(counters, values); });
    __syncthreads();

    for (u32 i = threadIdx.x; i < count; i += blockDim.x) {
        u32 total = 0;
#pragma unroll 8
        for (u32 copy = 0; copy < copies; ++copy) {
            total += counts[i * copies + ((copy + i) & (copies - 1))];
        }
        if (total != 0) {
            const u32 channel = (first + i) / p.bins;
            atomicAdd(&sample_at<u64>(p.planes[Stage::load_count], {item, 0, first + i - channel * p.bins}, channel),
                      u64(total));
        }
    }
}

}  // namespace pixfuse::gpu
