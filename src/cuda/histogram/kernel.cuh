#pragma once

// The kernel for histograms. A block counts in shared memory, with a copy of each counter for each lane as far as they
// fit, so that neither noise nor a flat image makes lanes collide. Counters that do not fit even once are cut into
// slices, each of which has its own blocks and reads the whole image. If the bins are a function of a byte, the bytes
// are counted, and binned at the end.

#include "cuda/device/accumulators.cuh"
#include "cuda/device/traversal.cuh"

namespace pixfuse::gpu {

struct Counters {
    u32* copies;
    u32 bins, copy_bits, first, count;
    /// The offset from `copies` of a dummy counter for this lane. Counting masked pixels there is quicker than a
    /// branch.
    u32 spare;

    template <class T, int N, class Mask>
    __forceinline__ void add(const Lanes<T, N>& values, const Mask& mask, int channel) const {
        // The counters of bytes always fit. Another channel's may lie wholly outside the slice.
        const u32 start = channel * bins - (sizeof(T) == 1 ? 0 : first);
        if (sizeof(T) > 1 && start + bins - 1 >= count + bins - 1) {
            return;
        }
#pragma unroll
        for (int i = 0; i < N; ++i) {
            const u32 counter = start + Bits<T>(values[i]);
            const bool counts = mask[i] && (sizeof(T) == 1 || counter < count);
            atomicAdd(copies + (counts ? (sizeof(T) == 1 ? counter : padded_slot(counter)) << copy_bits : spare), 1);
        }
    }
};

template <class Stage, class Traversal>
__forceinline__ void histogram_kernel(const typename Stage::Parameters& p) {
    extern __shared__ u32 counts[];
    const u32 slice = blockIdx.x % p.slices;
    const u32 item = blockIdx.x / p.slices / p.blocks;
    const u32 copies = 1 << p.copy_bits;
    const u32 first = slice * p.slice_counters;
    const u32 count = ::min(p.slice_counters, Stage::channels * p.bins - first);
    const auto slot = [](u32 counter) { return Stage::has_byte_values ? counter : padded_slot(counter); };
    for (u32 i = threadIdx.x; i < slot(count) * copies; i += blockDim.x) {
        counts[i] = 0;
    }
    __syncthreads();
    Stage::fill_tables(p);
    wait_for_earlier_work();

    const auto pixels = Traversal::template pixels_of<Stage>(
        p, share_of_blocks(item, 0, p.height, blockIdx.x / p.slices % p.blocks, p.blocks));
    const typename Stage::Context context(p, pixels.item);
    const u32 copy = threadIdx.x & (copies - 1);
    const Counters counters{counts + copy, p.bins, p.copy_bits,
                            first,         count,  slot(count) * copies + threadIdx.x % 32 - copy};
    Traversal::template run<Stage>(context, pixels, [&](const auto& values, Position, auto arrival) PIXFUSE_INLINE {
        Stage::count(counters, values, arrival.skipped);
    });
    __syncthreads();

    for (u32 i = threadIdx.x; i < count; i += blockDim.x) {
        u32 total = 0;
#pragma unroll 8
        for (u32 k = 0; k < copies; ++k) {
            total += counts[slot(i) * copies + ((k + i) & (copies - 1))];
        }
        const u32 channel = (first + i) / p.bins;
        const u32 bin = Stage::bin_of(first + i - channel * p.bins, channel);
#if __CUDA_ARCH__ >= 800
        // Atomic additions to one address are serialised, so a warp first adds up the bytes that share a bin.
        if constexpr (Stage::bins_afterwards) {
            const u32 sharing = __match_any_sync(whole_warp, bin);
            total = __reduce_add_sync(sharing, total);
            total = threadIdx.x % 32 == __ffs(sharing) - 1 ? total : 0;
        }
#endif
        if (total != 0) {
            atomicAdd(&sample_at<u64>(p.planes[Stage::load_count], {item, 0, bin}, channel), u64(total));
        }
    }
}

}  // namespace pixfuse::gpu
