#pragma once

// Reduces a total over a warp, into its first lane at least. Integers and extremes use the hardware's 32-bit
// reductions: with few pixels for each thread, shuffles would be much of a kernel's time.

#include "cuda/device/scalar.cuh"
#include "ir/shared/totals.hpp"

namespace pixfuse::gpu {

[[maybe_unused]] constexpr u32 whole_warp = 0xffffffff;

template <class Total>
__forceinline__ void merge_by_shuffles(Total& total, int lanes = 32) {
#pragma unroll
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        u32 words[(sizeof(Total) + 3) / 4] = {};
        memcpy(words, &total, sizeof(Total));
#pragma unroll
        for (u32& word : words) {
            word = __shfl_down_sync(whole_warp, word, distance);
        }
        Total other;
        memcpy(&other, words, sizeof(Total));
        total.merge(other);
    }
}

template <class Total>
__forceinline__ void merge_warp(Total& total) {
    merge_by_shuffles(total);
}

__forceinline__ int first_lane(bool holds) { return __ffs(__ballot_sync(whole_warp, holds)) - 1; }

/// Once all lanes have the same pivot, their moments merge by plain addition.
__forceinline__ void merge_warp(ir::PivotMoments& moments) {
    moments.move_pivot(__shfl_sync(whole_warp, moments.pivot, first_lane(moments.count != 0)));
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) {
        moments.count += __shfl_down_sync(whole_warp, moments.count, distance);
        moments.sum += __shfl_down_sync(whole_warp, moments.sum, distance);
        moments.squares += __shfl_down_sync(whole_warp, moments.squares, distance);
    }
}

#if __CUDA_ARCH__ >= 800

/// Adds 26 bits at a time, which 32 lanes cannot overflow.
template <class T>
__forceinline__ T warp_sum(T value) {
    using Unsigned = If<sizeof(T) == 8, u64, __uint128_t>;
    Unsigned sum = 0;
#pragma unroll
    for (int shift = 0; shift < 8 * sizeof(T); shift += 26) {
        sum += Unsigned(__reduce_add_sync(whole_warp, u32(Unsigned(value) >> shift) & 0x3ffffff)) << shift;
    }
    return T(sum);
}

/// A u32 that is larger for a more extreme value, largest for NaN, and the same for both zeros.
template <bool Largest, class T>
__forceinline__ u32 rank(T value) {
    u32 order = is_signed<T> ? s32(value) ^ 0x80000000 : u32(value);
    if constexpr (is_float<T>) {
        const u32 bits = to_bits(value + 0.0f);
        order = bits >> 31 ? ~bits : bits | 0x80000000;
    }
    return value != value ? 0xffffffff : Largest ? order : ~order;
}

template <class T>
__forceinline__ void merge_warp(ir::Sum<T>& sum) {
    if constexpr (is_float<T>) {
        merge_by_shuffles(sum);
    } else {
        sum.total = warp_sum(sum.total);
    }
}

template <class Squares>
__forceinline__ void merge_warp(ir::ExactMoments<Squares>& moments) {
    moments = {warp_sum(moments.squares), warp_sum(moments.sum), warp_sum(moments.count)};
}

template <class T, bool Largest>
__forceinline__ void merge_warp(ir::Extreme<T, Largest>& extreme) {
    if constexpr (sizeof(T) == 8) {
        merge_by_shuffles(extreme);
    } else if constexpr (is_float<T>) {
        const u32 own = rank<Largest>(extreme.best);
        extreme.best = __shfl_sync(whole_warp, extreme.best, first_lane(own == __reduce_max_sync(whole_warp, own)));
    } else {
        const If<is_signed<T>, s32, u32> own = extreme.best;
        extreme.best = Largest ? __reduce_max_sync(whole_warp, own) : __reduce_min_sync(whole_warp, own);
    }
}

template <class T, bool Largest>
__forceinline__ void merge_warp(ir::FirstExtreme<T, Largest>& extreme) {
    if constexpr (sizeof(T) == 8) {
        merge_by_shuffles(extreme);
    } else {
        // As unsigned, the index of an empty total comes after every place.
        const u32 own = extreme.index < 0 ? 0 : rank<Largest>(extreme.best);
        const u64 place = own == __reduce_max_sync(whole_warp, own) ? extreme.index : -1;
        const u32 high = __reduce_min_sync(whole_warp, u32(place >> 32));
        const u32 low = __reduce_min_sync(whole_warp, u32(place >> 32) == high ? u32(place) : 0xffffffff);
        extreme.index = u64(high) << 32 | low;
        extreme.best = from_bits<T>(__shfl_sync(whole_warp, to_bits(extreme.best), first_lane(place == extreme.index)));
    }
}

#endif

}  // namespace pixfuse::gpu
