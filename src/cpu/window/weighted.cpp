// The loops of weighted windows.

#define HWY_TARGET_INCLUDE "cpu/window/weighted.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/window/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

/// Gives `Vectors` vectors of each of `Rows` lines of results, from `x` on.
template <class T, bool Differences, int Side, int Rows, int Vectors>
HWY_INLINE void weigh_block(const std::byte* const* lines, const T* taps, int side, std::size_t x,
                            std::byte* const* out, const std::byte* ahead) {
    const Tag<T> d;
    constexpr std::size_t lanes = hn::MaxLanes(d);
    constexpr int first = Differences ? 1 : 0;
    hn::Vec<Tag<T>> sums[Rows * Vectors];
    HWY_UNROLL(16)
    for (auto& sum : sums) {
        sum = hn::Zero(d);
    }
    prefetch(ahead, x * sizeof(T), Vectors * lanes * sizeof(T));
    hn::Vec<Tag<T>> before[Vectors];
    HWY_UNROLL(8)
    for (int k = 0; k < Vectors; ++k) {
        before[k] = get(d, lines[0] + x * sizeof(T), k * lanes);
    }
    const auto add_line = [&](int line) HWY_ATTR __attribute__((always_inline)) {
        hn::Vec<Tag<T>> samples[Vectors];
        HWY_UNROLL(8)
        for (int k = 0; k < Vectors; ++k) {
            const auto next = get(d, lines[line] + x * sizeof(T), k * lanes);
            samples[k] = Differences ? hn::Sub(next, before[k]) : next;
            before[k] = next;
        }
        HWY_UNROLL(4)
        for (int row = 0; row < Rows; ++row) {
            if (Rows == 1 || static_cast<unsigned>(line - row - first) < static_cast<unsigned>(side - first)) {
                const auto tap = hn::Set(d, taps[line - row]);
                HWY_UNROLL(8)
                for (int k = 0; k < Vectors; ++k) {
                    sums[row * Vectors + k] = fused(tap, samples[k], sums[row * Vectors + k]);
                }
            }
        }
    };
    if constexpr (Side != 0) {
        HWY_UNROLL(32)
        for (int line = first; line < Side + Rows - 1; ++line) {
            add_line(line);
        }
    } else {
        for (int line = first; line < side + Rows - 1; ++line) {
            add_line(line);
        }
    }
    if constexpr (Differences) {
        HWY_UNROLL(16)
        for (int i = 0; i < Rows * Vectors; ++i) {
            sums[i] = hn::Add(sums[i], get(d, lines[i / Vectors + side / 2], x + i % Vectors * lanes));
        }
    }
    HWY_UNROLL(4)
    for (int row = 0; row < Rows; ++row) {
        std::byte* const line = out[row];
        HWY_UNROLL(8)
        for (int k = 0; k < Vectors; ++k) {
            put(sums[row * Vectors + k], line, x + k * lanes);
        }
    }
}

/// It takes 8 sums or more to hide the latency of one. `Side` is the window's length, or 0 if only `side` is.
template <class T, bool Differences, int Side, int Rows>
void weigh(const std::byte* const* lines, const void* taps, int side, std::size_t count, std::byte* const* out,
           const std::byte* ahead) {
    constexpr bool few_registers = HWY_TARGET == HWY_AVX2;
    constexpr int most = Rows == 1 ? (few_registers && Differences ? 4 : 8) : (few_registers ? 2 : 4);
    constexpr int fewest = std::min(most, 4);
    constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());
    side = Side != 0 ? Side : side;
    const auto* weights = static_cast<const T*>(taps);
    std::size_t x = 0;
    for (; most > fewest && x + most * lanes <= count; x += most * lanes) {
        weigh_block<T, Differences, Side, Rows, most>(lines, weights, side, x, out, ahead);
    }
    for (const std::size_t last = HWY_MAX(count, fewest * lanes) - fewest * lanes; x < count; x += fewest * lanes) {
        weigh_block<T, Differences, Side, Rows, fewest>(lines, weights, side, HWY_MIN(x, last), out, ahead);
    }
}

/// By differences, a loop spends much of its time moving each line into the registers of the one before. So the sides
/// that are weighed that way, which are SSIM's, are unrolled.
template <class T, bool Differences, int Rows>
WeighLoops::Loop loop_for(int side) {
    if constexpr (Differences && std::is_same_v<T, float>) {
        if (side == 7 || side == 11) {
            return side == 7 ? &weigh<T, true, 7, Rows> : &weigh<T, true, 11, Rows>;
        }
    }
    return &weigh<T, Differences, 0, Rows>;
}

template <class T, bool Differences>
WeighLoops loops_for(WindowSize size) {
    return {loop_for<T, Differences, weighed_rows>(size.height), loop_for<T, Differences, 1>(size.width)};
}

WeighLoops weigh_loops(DType sample, WindowSize size, bool by_differences) {
    if (sample == DType::f32) {
        return by_differences ? loops_for<float, true>(size) : loops_for<float, false>(size);
    }
    return by_differences ? loops_for<double, true>(size) : loops_for<double, false>(size);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(WeighLoops, weigh_loops, (DType sample, WindowSize size, bool by_differences),
                 (sample, size, by_differences));
