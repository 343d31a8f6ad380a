#pragma once

// One pass of the staged resize, along a line of shared memory. A line is made of cells, of one float or four bytes,
// with the planes' cells interleaved. `blend` needs at least one cell.

#include "cuda/resize/kernel.cuh"

namespace pixfuse::gpu {

/// The general cell: one sample, with one weight.
template <class Pass, ir::Rule>
struct Cells {
    using Cell = typename Pass::In;
    using Weights = typename Pass::Weight;
    static constexpr int samples = 1;

    template <class F>
    static __forceinline__ Weights weights(F weight_at) {
        return weight_at(0);
    }

    template <int N>
    static __forceinline__ Cell cell(const Lanes<Cell, N>& lanes, int i) {
        return lanes[i];
    }

    template <int Planes>
    static __forceinline__ auto blend(const Pass& pass, const Cell* cells, const Weights* weights, int count) {
        Sums<Pass, Planes> sums(pass);
#pragma unroll 2
        for (int k = 0; k < count; ++k) {
            sums.add(weights[k], reinterpret_cast<const Samples<Cell, Planes>*>(cells)[k]);
        }
        return sums.finish();
    }
};

/// A cell of four bytes. Pillow's 22-bit weights are split into three bytes each, so that four taps take three `dp4a`
/// and no unpacking.
template <ir::Rule R>
struct Cells<ir::PillowPass, R> {
    using Cell = u32;
    using Weights = uint4;
    static constexpr int samples = 4;

    template <class F>
    static __forceinline__ Weights weights(F weight_at) {
        const u32 w[] = {u32(weight_at(0)), u32(weight_at(1)), u32(weight_at(2)), u32(weight_at(3))};
        const auto bytes = [&](int i) PIXFUSE_INLINE { return pack_bytes({w[0], i}, {w[1], i}, {w[2], i}, {w[3], i}); };
        return {bytes(0), bytes(1), bytes(2), 0};
    }

    static __forceinline__ int weight(const Weights* weights, u32 sample) {
        const u8* bytes = reinterpret_cast<const u8*>(weights) + sample;
        return bytes[0] + bytes[4] * 0x100 + s8(bytes[8]) * 0x10000;
    }

    template <int N>
    static __forceinline__ Cell cell(const Lanes<u8, N>& lanes, int i) {
        return lanes.words[i];
    }

    template <int Planes>
    static __forceinline__ auto blend(const ir::PillowPass& pass, const Cell* cells, const Weights* weights,
                                      int count) {
        u32 low[Planes], middle[Planes], high[Planes];
        const auto add = [&](int k, bool is_first) PIXFUSE_INLINE {
            const Weights w = weights[k];
#pragma unroll
            for (int i = 0; i < Planes; ++i) {
                const Cell cell = cells[k * Planes + i];
                low[i] = dp4a(cell, w.x, is_first ? u32(pass.start()) : low[i]);
                middle[i] = dp4a(cell, w.y, is_first ? 0 : middle[i]);
                high[i] = dp4a(cell, s32(w.z), is_first ? 0 : high[i]);
            }
        };
        add(0, true);
        if (count > 1) {
            add(1, false);
#pragma unroll 1
            for (int k = 2; k < count; ++k) {
                add(k, false);
            }
        }
        Samples<u8, Planes> results;
#pragma unroll
        for (int i = 0; i < Planes; ++i) {
            const u32 sum = low[i] + (middle[i] << 8) + (high[i] << 16);
            // With no negative weight, and as few as shared memory holds, the sum cannot leave the range of a byte.
            results.values[i] = R <= ir::Rule::triangle ? sum >> pass.bits : op::saturate<u8>(int(sum) >> pass.bits);
        }
        return results;
    }
};

}  // namespace pixfuse::gpu
