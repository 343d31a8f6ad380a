#define HWY_TARGET_INCLUDE "cpu/resize/halve.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/resize/loops.hpp"
#include "cpu/simd/move-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

#if PIXFUSE_SIMD
/// `ir::RealPass`, whose sums start at 0, which turns a negative zero positive.
template <class T>
struct Reals {
    using D = Tag<T>;
    using V = hn::Vec<D>;
    using Sample = T;

    static HWY_INLINE V vertical(V a, V b) {
        const V half = splat(D(), 0.5);
        return hn::Add(hn::Add(hn::Zero(D()), hn::Mul(half, a)), hn::Mul(half, b));
    }

    static HWY_INLINE V horizontal(const std::byte* pairs) {
        const V low = load(D(), pairs);
        const V high = load(D(), pairs + sizeof(T) * lanes_of<D>);
        return vertical(hn::ConcatEven(D(), high, low), hn::ConcatOdd(D(), high, low));
    }
};

/// Pillow rounds after each pass. With weights of a half, OpenCV loses nothing until the end.
template <bool RoundsTwice>
struct Bytes {
    using D = Tag<std::uint16_t>;
    using V = hn::Vec<D>;
    using Sample = std::uint8_t;

    static HWY_INLINE auto vertical(V a, V b) {
        return narrow<Sample>(RoundsTwice ? hn::AverageRound(a, b)
                                          : hn::ShiftRight<2>(hn::Add(hn::Add(a, b), splat(D(), 2))));
    }

    static HWY_INLINE V horizontal(const std::byte* pairs) {
        const V both = load(D(), pairs);
        const V left = hn::And(both, splat(D(), 255));
        const V right = hn::ShiftRight<8>(both);
        return RoundsTwice ? hn::AverageRound(left, right) : hn::Add(left, right);
    }
};

template <class Pass, bool Lower>
HWY_FLATTEN void halve(const std::byte* row, int64_t count, std::byte* sums, std::byte* out, const std::byte* ahead) {
    using D = typename Pass::D;
    constexpr int64_t size = sizeof(typename Pass::Sample);
    constexpr int64_t sum_size = sizeof(hn::TFromD<D>);
    each_piece(count, lanes_of<D>, [&](int64_t i) PIXFUSE_LAMBDA {
        prefetch(ahead, 2 * size * i, 2 * size * lanes_of<D>);
        const auto own = Pass::horizontal(row + 2 * size * i);
        if constexpr (Lower) {
            const auto means = Pass::vertical(load(D(), sums + sum_size * i), own);
            store(means, hn::Rebind<typename Pass::Sample, D>(), out + size * i);
        } else {
            prefetch(out, size * i);
            store(own, D(), sums + sum_size * i);
        }
    });
}

template <class Pass>
constexpr HalveLoops loops_of{&halve<Pass, false>, &halve<Pass, true>};

HalveLoops halve_loops(ir::Arithmetic arithmetic, int size) {
    switch (arithmetic) {
        case ir::Arithmetic::copy:
            return {};
        case ir::Arithmetic::real:
            return size == sizeof(float) ? loops_of<Reals<float>> : HalveLoops();
        case ir::Arithmetic::pillow_bytes:
            return loops_of<Bytes<true>>;
        default:
            return loops_of<Bytes<false>>;
    }
}
#else
HalveLoops halve_loops(ir::Arithmetic /*arithmetic*/, int /*size*/) { return {}; }
#endif

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(HalveLoops, halve_loops, (ir::Arithmetic arithmetic, int size), (arithmetic, size));
