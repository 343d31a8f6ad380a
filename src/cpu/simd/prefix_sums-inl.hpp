// Running sums within vectors. Highway includes this file once for each target.

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {

/// Vectors that go through a long chain of instructions abreast. One at a time, they would fill the processor's queue
/// with instructions that only wait.
inline constexpr int abreast = HWY_TARGET == HWY_AVX2 ? 2 : 4;

template <class V>
using Abreast = Several<V, abreast>;

template <class F, class... V>
HWY_INLINE auto for_all(F f, const Abreast<V>&... operands) {
    Abreast<decltype(f(operands.each[0]...))> results;
    HWY_UNROLL(4)
    for (int k = 0; k < abreast; ++k) {
        results.each[k] = f(operands.each[k]...);
    }
    return results;
}

/// `f(i)` for the first lane `i` of each vector.
template <class F>
HWY_INLINE auto all_from(F f) {
    Abreast<decltype(f(0))> results;
    HWY_UNROLL(4)
    for (int k = 0; k < abreast; ++k) {
        results.each[k] = f(k * hn::MaxLanes(hn::DFromV<decltype(f(0))>()));
    }
    return results;
}

/// The last lane, in every lane.
template <class V>
HWY_INLINE V last_lane(V v) {
    const hn::DFromV<V> d;
    return hn::TableLookupLanes(v, hn::IndicesFromVec(d, splat(hn::RebindToSigned<decltype(d)>(), hn::Lanes(d) - 1)));
}

/// Moves the lanes up, and shifts zeros in.
template <std::size_t Distance, class D>
HWY_INLINE hn::Vec<D> slide_up(D d, hn::Vec<D> v) {
#if HWY_TARGET == HWY_AVX3
    // One instruction, which Highway 1.0 lacks.
    const Tag<std::uint32_t> du;
    constexpr int words = Distance * sizeof(hn::TFromD<D>) / 4;
    return hn::BitCast(
        d, hn::Vec<decltype(du)>{_mm512_alignr_epi32(hn::BitCast(du, v).raw, hn::Zero(du).raw, 16 - words)});
#else
    const hn::RebindToSigned<D> di;
    const auto from = hn::Iota(di, -static_cast<int>(Distance));
    const auto moved = hn::TableLookupLanes(v, hn::IndicesFromVec(d, hn::Max(from, hn::Zero(di))));
    return hn::IfThenZeroElse(hn::RebindMask(d, hn::Lt(from, hn::Zero(di))), moved);
#endif
}

/// Each lane plus all those before it.
template <std::size_t Distance = 1, class V>
HWY_INLINE V running_sums(V v) {
    const hn::DFromV<V> d;
    if constexpr (Distance < hn::MaxLanes(d)) {
        return running_sums<2 * Distance>(hn::Add(v, slide_up<Distance>(d, v)));
    } else {
        return v;
    }
}

/// The same for each vector on its own.
template <std::size_t Distance = 1, class V>
HWY_INLINE Abreast<V> running_sums(const Abreast<V>& vectors) {
    if constexpr (Distance < hn::MaxLanes(hn::DFromV<V>())) {
        const auto step = [](V v) PIXFUSE_LAMBDA { return hn::Add(v, slide_up<Distance>(hn::DFromV<V>(), v)); };
        return running_sums<2 * Distance>(for_all(step, vectors));
    } else {
        return vectors;
    }
}

}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
