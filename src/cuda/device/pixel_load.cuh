#pragma once

// Loads of single pixels, for kernels that read a neighbourhood.

#include "cuda/device/load.cuh"

namespace pixfuse::gpu {

/// Hides a value from the compiler, which would otherwise recompute it in each iteration of a loop.
__forceinline__ int opaque(int value) {
    asm("" : "+r"(value));
    return value;
}

__forceinline__ char* opaque(char* global) {
    asm("" : "+l"(global));
    __builtin_assume(__isGlobal(global));
    return global;
}

/// Loads one pixel with compile-time strides, so that its channels are constant offsets from one address.
template <class A>
struct PixelLoad : Load<A, 1, Mode::samples> {
    __forceinline__ void fetch(const Plane& plane, Position at) {
        constexpr GroupLayout layout = A::layout(1);
        constexpr int size = sizeof(typename A::Sample);
        Plane known = plane;
        known.pixel = layout.step != 0 ? layout.step * size : plane.pixel;
        known.channel = layout.step != 0 && layout.channel_step != 0 ? layout.channel_step * size : plane.channel;
        // A thread stays in one column, so all of the address but the row is computed once.
        known.data = opaque(address(known, {at.item, 0, at.x}));
        Load<A, 1, Mode::samples>::fetch(known, {0, at.y, 0});
    }
};

/// The position of packed bits depends on the column, so they take the general load.
template <class A, int X, int Y, int Packing, bool Backwards>
struct PixelLoad<Paired<A, X, Y, Packing, Backwards>> : Load<Paired<A, X, Y, Packing, Backwards>, 1, Mode::samples> {};

template <class A, int X, int Y, bool Backwards>
struct PixelLoad<Paired<A, X, Y, 0, Backwards>> : PixelLoad<A> {
    __forceinline__ void fetch(const Plane& plane, Position at) {
        PixelLoad<A>::fetch(plane, Paired<A, X, Y, 0, Backwards>::stored(at));
    }
};

struct PixelLoads : DirectLoads<1, Mode::samples> {
    template <int Index, class A>
    using LoadOf = PixelLoad<A>;
};

}  // namespace pixfuse::gpu
