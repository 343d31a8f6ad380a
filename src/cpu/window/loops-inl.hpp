// What the loops of windows share. Highway includes this file once for each target.

#include "cpu/simd/common-inl.hpp"
#include "cpu/window/loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {

template <class D>
HWY_INLINE hn::Vec<D> get(D d, const std::byte* line, std::ptrdiff_t x) {
    return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(line) + x);
}

template <class V>
HWY_INLINE void put(V v, void* line, std::size_t x) {
    hn::StoreU(v, hn::DFromV<V>(), static_cast<hn::TFromV<V>*>(line) + x);
}

template <class To, class V>
HWY_INLINE auto rounded_to(V v) {
    const hn::Rebind<To, hn::DFromV<V>> d;
    if constexpr (!PIXFUSE_SIMD) {
        return splat(d, hn::GetLane(v));  // Its `DemoteTo` makes an infinity finite.
    } else if constexpr (sizeof(To) < sizeof(hn::TFromV<V>)) {
        return hn::DemoteTo(d, v);
    } else {
        return widen(d, v);
    }
}

}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
