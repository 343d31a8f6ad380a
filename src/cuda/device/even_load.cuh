#pragma once

// Loads of groups that start at a multiple of their size, so that no pair of pixels with shared chroma is split.

#include "cuda/device/load.cuh"

namespace pixfuse::gpu {

template <class A, int N, Mode M>
struct EvenLoad : Load<A, N, M> {
    /// Returns 0 if every group of the plane is aligned.
    static __forceinline__ u32 misalignment(const Plane& plane) {
        constexpr GroupLayout layout = A::layout(N);
        const u32 bits = (u64(plane.data) + layout.start) | plane.row | (layout.planes > 1 ? plane.channel : 0);
        return layout.chunked() ? bits % layout.chunk : 0;
    }
};

/// Subsampled chroma: the group has whole pairs, so their stored pixels are read as a group of half the size.
template <class A, int Y, int N, Mode M>
struct EvenLoad<Paired<A, int(ir::Pairing::even), Y, 0, false>, N, M> {
    EvenLoad<A, (N + 1) / 2, M> stored;

    __forceinline__ u32 misalignment(const Plane& plane) const { return stored.misalignment(plane); }
    __forceinline__ void fetch(const Plane& plane, Position at) {
        stored.fetch(plane, Paired<A, int(ir::Pairing::even), Y, 0, false>::stored(at));
    }
    __forceinline__ void settle() { stored.settle(); }
    __forceinline__ auto get(int i, int channel) const { return stored.get(i / 2, channel); }
    __forceinline__ auto lanes(int channel) const {
        return Lanes<typename A::Sample, N>::from([&](int i) PIXFUSE_INLINE { return stored.piece(i / 2, channel); });
    }
};

template <int N, Mode M>
struct EvenLoads : DirectLoads<N, M> {
    template <int Index, class A>
    using LoadOf = EvenLoad<A, N, M>;
};

}  // namespace pixfuse::gpu
