#pragma once

// A thread's accumulator for each `ir::AccumulatorKind`. It adds a group at a time, in the narrowest arithmetic that is
// exact, and ends as one of the totals of ir/shared/totals.hpp.

#include "cuda/device/lanes.cuh"
#include "cuda/device/warp.cuh"

namespace pixfuse::gpu {

/// The mask of an accumulator that has none. It selects all but the pixels that an overlapping group repeats.
struct Everything {
    u32 skipped = 0;

    __forceinline__ bool operator[](int i) const { return i >= skipped; }
};

__forceinline__ Everything without_first(Everything, u32 count) { return {count}; }

/// The row-order index of a group's first pixel, and the step from each pixel to the next.
struct Places {
    s64 first = 0;
    u32 step = 1;

    __forceinline__ s64 at(u32 lane) const { return first + u64(lane) * step; }
};

template <class Mask>
__forceinline__ u32 selected_bytes(const Mask& mask, int word) {
    if constexpr (same<Mask, Everything>) {
        return 0xffffffff;
    } else {
        return byte_mask(mask.words[word]);
    }
}

/// The sum of the values, or of their squares.
template <class T, bool Squares = false>
struct SumAccumulator {
    static constexpr int bits = 8 * sizeof(T) * (Squares ? 2 : 1);
    static constexpr bool exact = !is_float<T> && (!Squares || bits <= 32);
    using Total = ir::Sum<If<exact, If<(bits <= 16), s64, ir::Int128>, f64>>;

    If<exact, If<(bits <= 32), s64, ir::Int128>, f64> sum = 0;

    template <int N>
    __forceinline__ void add(const Lanes<T, N>& values) {
        using Narrow = If<is_signed<T>, s32, u32>;
        if constexpr (sizeof(T) == 1 && N % 4 == 0) {
            Narrow part = 0;
#pragma unroll
            for (const u32 word : values.words) {
                part = dp4a(Narrow(word), Narrow(Squares ? word : 0x01010101), part);
            }
            sum += part;
        } else {
            If<exact && bits <= 16, Narrow, decltype(sum)> part = 0;
#pragma unroll
            for (int i = 0; i < N; ++i) {
                const If<exact, If<(bits <= 32), Narrow, T>, f64> value = values[i];
                if constexpr (!Squares) {
                    part += value;
                } else if constexpr (exact) {
                    part += value * value;
                } else {
                    part = ::fma(value, value, part);
                }
            }
            sum += part;
        }
    }

    __forceinline__ Total total() const { return {sum}; }
};

template <class T>
using SquaresAccumulator = SumAccumulator<T, true>;

template <class T, bool Largest>
struct ExtremeAccumulator {
    using Total = ir::Extreme<T, Largest>;

    Total extreme;
    /// Bytes are compared as the high halves of 16-bit numbers, which the hardware compares two at a time.
    u32 pairs = sizeof(T) == 1 ? u32(to_bits(extreme.best)) * 0x01000100 : 0;

    static __forceinline__ u32 better(u32 a, u32 b) {
        return is_signed<T> ? (Largest ? __vmaxs2(a, b) : __vmins2(a, b)) : (Largest ? __vmaxu2(a, b) : __vminu2(a, b));
    }

    template <int N>
    __forceinline__ void add(const Lanes<T, N>& values) {
        if constexpr (sizeof(T) == 1 && N % 4 == 0) {
#pragma unroll
            for (const u32 word : values.words) {
                pairs = better(pairs, better(word, word << 8));
            }
        } else {
#pragma unroll
            for (int i = 0; i < N; ++i) {
                extreme.merge({values[i]});
            }
        }
    }

    __forceinline__ Total total() const {
        Total all = extreme;
        if constexpr (sizeof(T) == 1) {
            all.merge({from_bits<T>(better(pairs, pairs >> 16) >> 8)});
        }
        return all;
    }
};

template <class T, bool Largest, bool Narrow = sizeof(T) <= 2>
struct FirstExtremeAccumulator {
    using Total = ir::FirstExtreme<T, Largest>;

    Total extreme;

    template <bool InOrder, int N, class Mask>
    __forceinline__ void add(const Lanes<T, N>& values, const Mask& mask, Places places) {
        T best = values[0];
        int lane = mask[0] ? 0 : -1;
#pragma unroll
        for (int i = 1; i < N; ++i) {
            if ((mask[i] != 0) & ((lane < 0) | ir::beats<Largest>(values[i], best))) {
                best = values[i];
                lane = i;
            }
        }
        if constexpr (!InOrder) {
            extreme.merge({lane < 0 ? -1 : places.at(lane), best});
        } else if ((lane >= 0) & ((extreme.index < 0) | ir::beats<Largest>(best, extreme.best))) {
            extreme = {places.at(lane), best};
        }
    }

    __forceinline__ Total total() const { return extreme; }
};

/// The first extreme of narrow integers is the largest of their keys. A key is a rank, which grows with extremeness,
/// above a number that falls with the place; it is 0 if the pixel is not selected.
template <class T, bool Largest>
struct FirstExtremeAccumulator<T, Largest, true> {
    using Total = ir::FirstExtreme<T, Largest>;
    static constexpr int bits = 8 * sizeof(T);
    static constexpr u32 flip = (is_signed<T> ? 1 << (bits - 1) : 0) ^ (Largest ? 0 : (1 << bits) - 1);
    static constexpr u64 last_place = (u64(1) << 48) - 1;

    u64 best = 0;

    template <bool InOrder, int N, class Mask>
    __forceinline__ void add(const Lanes<T, N>& values, const Mask& mask, Places places) {
        // Within the group, keys are twice as wide as the samples, and their places count down from 16.
        u32 key = 0;
        if constexpr (sizeof(T) == 1 && N % 4 == 0) {
#pragma unroll
            for (int i = 0; i < N / 4; ++i) {
                const u32 ranks = (values.words[i] ^ flip * 0x01010101) & selected_bytes(mask, i);
                const u32 lanes = (0x0d0e0f10 - 0x04040404 * i) & selected_bytes(mask, i);
                key = __vmaxu2(key, __vmaxu2(__byte_perm(ranks, lanes, 0x1504), __byte_perm(ranks, lanes, 0x3726)));
            }
            key = ::max(key >> 16, key & 0xffff);
        } else {
#pragma unroll
            for (int i = 0; i < N; ++i) {
                key = ::max(key, mask[i] ? (to_bits(values[i]) << bits) ^ (flip << bits | (16 - i)) : 0);
            }
        }
        const u64 whole = u64(key >> bits) << 48 | (last_place - places.at(16 - (key & 0xff)));
        best = key != 0 && whole > best ? whole : best;
    }

    __forceinline__ Total total() const {
        return {best == 0 ? -1 : s64(~best & last_place), from_bits<T>(u32(best >> 48) ^ flip)};
    }
};

template <class T, bool Exact = !is_float<T> && sizeof(T) <= 2>
struct MomentsAccumulator {
    using Total = ir::ExactMoments<If<sizeof(T) == 1, s64, ir::Int128>>;

    SumAccumulator<T> sum;
    SquaresAccumulator<T> squares;
    SumAccumulator<bool> count;

    template <bool InOrder, int N, class Mask>
    __forceinline__ void add(Lanes<T, N> values, const Mask& mask, Places) {
        if constexpr (same<Mask, Everything>) {
            count.sum += N - mask.skipped;
            values = without_first(values, mask.skipped);
        } else {
            count.add(bytes::ne<bool>(mask, bytes::broadcast<N>(u8(0))));
            if constexpr (sizeof(T) == 1) {
                values = bytes::select<T>(mask, values, bytes::broadcast<N>(u8(0)));
            } else {
                values = Lanes<T, N>::from([&](int i) PIXFUSE_INLINE { return mask[i] ? values[i] : T(0); });
            }
        }
        sum.add(values);
        squares.add(values);
    }

    __forceinline__ Total total() const { return {squares.sum, sum.sum, count.sum}; }
};

template <class T>
struct MomentsAccumulator<T, false> {
    using Total = ir::PivotMoments;

    u32 count = 0;
    T pivot = 0;
    f64 sum = 0;
    f64 squares = 0;

    template <bool InOrder, int N, class Mask>
    __forceinline__ void add(const Lanes<T, N>& values, const Mask& mask, Places) {
        if (count == 0) {
#pragma unroll
            for (int i = N - 1; i >= 0; --i) {
                pivot = mask[i] ? values[i] : pivot;
            }
            pivot = pivot - pivot == 0 ? pivot : 0;
        }
#pragma unroll
        for (int i = 0; i < N; ++i) {
            const f64 distance = f64(mask[i] ? values[i] : pivot) - f64(pivot);
            count += mask[i] != 0;
            sum += distance;
            squares = ::fma(distance, distance, squares);
        }
    }

    __forceinline__ Total total() const { return {f64(count), f64(pivot), sum, squares}; }
};

}  // namespace pixfuse::gpu
