// X

#define HWY_TARGET_INCLUDE "cpu/map_reduce/find.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/map_reduce/loops.hpp"
#include "cpu/simd/accumulators-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class T>
std::size_t find(const void* tile, const std::uint8_t* mask, std::size_t count, const void* value) {
    const Tag<T> d;
    const auto* samples = static_cast<const T*>(tile);
    const T wanted = *static_cast<const T*>(value);
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
        const auto v = hn::LoadU(d, samples + i);
        auto found = hn::Eq(v, hn::Set(d, wanted));
        if constexpr (is_real<T>) {
            found = hn::Or(found, hn::IsNaN(v));
        }
        if (mask != nullptr) {
            found = hn::And(found, selected(d, mask + i));
        }
        if (!hn::AllFalse(d, found)) {
            return i + hn::FindKnownFirstTrue(d, found);
        }
    }
    while (i < count && ((samples[i] != wanted && !std::isnan(samples[i])) || (mask != nullptr && mask[i] == 0))) {
        ++i;
    }
    return i;
}

FindLoop find_loop(DType dtype) {
    return visit(dtype, []<class T>(T) -> FindLoop { return &find<T>; });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(FindLoop, find_loop, (DType dtype), (dtype));
