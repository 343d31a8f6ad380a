// The loops of weighted windows.

#include "cpu/simd/windows.hpp"

#include "cpu/simd/config.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/windows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

/// Gives `Vectors` vectors of each of `Rows` lines of results, from `x` on.
template <class T, int Rows, int Vectors>
HWY_INLINE void weigh_block(const std::byte* const* lines, const T* taps, int side, std::size_t x,
                            std::byte* const* out, const std::byte* ahead) {
    const Tag<T> d;
    constexpr std::size_t lanes = hn::MaxLanes(d);
    hn::Vec<Tag<T>> sums[Rows * Vectors];
    HWY_UNROLL(16)
    for (auto& sum : sums) {
        sum = hn::Zero(d);
    }
    for (std::size_t line = 0; line < Vectors * lanes * sizeof(T); line += 64) {
        prefetch(ahead, x * sizeof(T) + line);
    }
    for (int line = 0; line < side + Rows - 1; ++line) {
        hn::Vec<Tag<T>> samples[Vectors];
        HWY_UNROLL(8)
        for (int k = 0; k < Vectors; ++k) {
            samples[k] = get(d, lines[line] + x * sizeof(T), k * lanes);
        }
        HWY_UNROLL(4)
        for (int row = 0; row < Rows; ++row) {
            if (Rows == 1 || static_cast<unsigned>(line - row) < static_cast<unsigned>(side)) {
                const auto tap = hn::Set(d, taps[line - row]);
                HWY_UNROLL(8)
                for (int k = 0; k < Vectors; ++k) {
                    sums[row * Vectors + k] = fused(tap, samples[k], sums[row * Vectors + k]);
                }
            }
        }
    }
    HWY_UNROLL(16)
    for (int i = 0; i < Rows * Vectors; ++i) {
        put(sums[i], out[i / Vectors], x + i % Vectors * lanes);
    }
}

/// It takes 8 sums or more to hide the latency of one.
template <class T, int Rows>
void weigh(const std::byte* const* lines, const void* taps, int side, std::size_t count, std::byte* const* out,
           const std::byte* ahead) {
    constexpr int most = Rows == 1 ? 8 : (HWY_TARGET == HWY_AVX2 ? 2 : 4);
    constexpr int fewest = std::min(most, 4);
    constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());
    std::size_t x = 0;
    for (; most > fewest && x + most * lanes <= count; x += most * lanes) {
        weigh_block<T, Rows, most>(lines, static_cast<const T*>(taps), side, x, out, ahead);
    }
    for (const std::size_t last = HWY_MAX(count, fewest * lanes) - fewest * lanes; x < count; x += fewest * lanes) {
        weigh_block<T, Rows, fewest>(lines, static_cast<const T*>(taps), side, HWY_MIN(x, last), out, ahead);
    }
}

WeighLoops choose_weigh(DType sample) {
    return sample == DType::f32 ? WeighLoops{&weigh<float, weighed_rows>, &weigh<float, 1>}
                                : WeighLoops{&weigh<double, weighed_rows>, &weigh<double, 1>};
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_weigh);

WeighLoops weigh_loops(DType sample) { return HWY_DYNAMIC_DISPATCH(choose_weigh)(sample); }

}  // namespace pixfuse::cpu
#endif
