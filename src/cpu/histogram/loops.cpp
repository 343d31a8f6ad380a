// X

#define HWY_TARGET_INCLUDE "cpu/histogram/loops.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/histogram/loops.hpp"
#include "cpu/simd/move-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void compress_each(const T* samples, const std::uint8_t* mask, std::size_t count, T* out) {
    std::size_t i = 0;
#if PIXFUSE_SIMD
    // The most lanes that the target compresses with one shuffle.
    const std::conditional_t<HWY_TARGET == HWY_AVX3, Tag<std::uint32_t>, Block<std::uint16_t>> d;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
        const auto selected = hn::Gt(load_as(d, mask + i), hn::Zero(d));
        hn::StoreU(narrow<T>(hn::Compress(load_as(d, samples + i), selected)), hn::Rebind<T, decltype(d)>(), out);
        out += hn::CountTrue(d, selected);
    }
#endif
    for (; i < count; ++i) {
        *out = samples[i];
        out += mask[i] != 0 ? 1 : 0;
    }
}

void compress_samples(const std::byte* samples, int size, const std::uint8_t* mask, std::size_t count, std::byte* out) {
    if (size == 1) {
        compress_each(reinterpret_cast<const std::uint8_t*>(samples), mask, count,
                      reinterpret_cast<std::uint8_t*>(out));
    } else {
        compress_each(reinterpret_cast<const std::uint16_t*>(samples), mask, count,
                      reinterpret_cast<std::uint16_t*>(out));
    }
}

template <class T>
TwoValues count_two(const T* samples, std::size_t count) {
    const Tag<T> d;
    const std::size_t lanes = hn::Lanes(d);
    if (!PIXFUSE_SIMD || count < lanes) {
        return {};
    }
    const T first = samples[0];
    T second = first;
    std::size_t firsts = 0;
    std::size_t i = 0;
    for (; i + lanes <= count; i += lanes) {
        const auto v = hn::LoadU(d, samples + i);
        const auto is_first = hn::Eq(v, hn::Set(d, first));
        if (second == first && !hn::AllTrue(d, is_first)) {
            second = samples[i + hn::FindKnownFirstTrue(d, hn::Not(is_first))];
        }
        if (!hn::AllTrue(d, hn::Or(is_first, hn::Eq(v, hn::Set(d, second))))) {
            break;
        }
        firsts += hn::CountTrue(d, is_first);
    }
    return {i, {first, second}, firsts};
}

TwoValues count_two_values(const std::byte* samples, int size, std::size_t count) {
    return size == 1 ? count_two(reinterpret_cast<const std::uint8_t*>(samples), count)
                     : count_two(reinterpret_cast<const std::uint16_t*>(samples), count);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(void, compress_samples,
                 (const std::byte* samples, int size, const std::uint8_t* mask, std::size_t count, std::byte* out),
                 (samples, size, mask, count, out));
PIXFUSE_DISPATCH(TwoValues, count_two_values, (const std::byte* samples, int size, std::size_t count),
                 (samples, size, count));
