#pragma once

// Loads of single pixels, for kernels that read a neighbourhood.

#include "cuda/device/load.cuh"

namespace pixfuse::gpu {

/// Keeps the compiler from working a value out again in each turn of a loop.
__forceinline__ int opaque(int value) {
    asm("" : "+r"(value));
    return value;
}

__forceinline__ char* opaque(char* global) {
    asm("" : "+l"(global));
    __builtin_assume(__isGlobal(global));
    return global;
}

/// One pixel, by the steps that are compiled in, so that its channels are offsets from one address.
template <class A>
struct PixelLoad : Load<A, 1, Mode::samples> {
    __forceinline__ void fetch(const Plane& plane, Position at) {
        constexpr Window window = A::window(1);
        constexpr int size = sizeof(typename A::Sample);
        Plane known = plane;
        known.pixel = window.step != 0 ? window.step * size : plane.pixel;
        known.channel = window.step != 0 && window.channel_step != 0 ? window.channel_step * size : plane.channel;
        // Threads go down columns, so all of the address but the row is worked out once.
        known.data = opaque(address(known, {at.item, 0, at.x}));
        Load<A, 1, Mode::samples>::fetch(known, {0, at.y, 0});
    }
};

/// Where packed bits lie depends on the column.
template <class A, int X, int Y, int Packing, bool Backwards>
struct PixelLoad<Paired<A, X, Y, Packing, Backwards>> : Load<Paired<A, X, Y, Packing, Backwards>, 1, Mode::samples> {};

template <class A, int X, int Y, bool Backwards>
struct PixelLoad<Paired<A, X, Y, 0, Backwards>> : PixelLoad<A> {
    __forceinline__ void fetch(const Plane& plane, Position at) {
        PixelLoad<A>::fetch(plane, Paired<A, X, Y, 0, Backwards>::stored(at));
    }
};

struct OnePixel {
    template <int Index, class A>
    using Operand = PixelLoad<A>;
    static constexpr int pixels = 1;
};

}  // namespace pixfuse::gpu
