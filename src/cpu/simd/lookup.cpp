// The loops that read a table of 256 entries.

#define HWY_TARGET_INCLUDE "cpu/simd/lookup.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3
// Highway 1.0 has no lookup in a pair of vectors, which is what makes these several times as fast as a gather.

/// Entry `index % (Vectors * lanes)` of a table of 16- or 32-bit entries.
template <std::size_t Vectors, class T>
HWY_INLINE hn::Vec512<T> permute(const T* table, hn::Vec512<T> index) {
    const Tag<T> d;
    constexpr std::size_t half = Vectors / 2 * vector_bytes / sizeof(T);
    if constexpr (Vectors > 2) {
        return hn::IfThenElse(hn::TestBit(index, splat(d, half)), permute<Vectors / 2>(table + half, index),
                              permute<Vectors / 2>(table, index));
    } else if constexpr (sizeof(T) == 2) {
        return {_mm512_permutex2var_epi16(hn::Load(d, table).raw, index.raw, hn::Load(d, table + half).raw)};
    } else {
        return {_mm512_permutex2var_epi32(hn::Load(d, table).raw, index.raw, hn::Load(d, table + half).raw)};
    }
}

template <class T>
HWY_INLINE hn::Vec512<T> entries(Tag<T> d, const T* table, const std::uint8_t* indices) {
    if constexpr (sizeof(T) == 1) {
        // Each byte finds the pair of entries that holds its own.
        const Tag<std::uint16_t> dw;
        const auto* pairs = reinterpret_cast<const std::uint16_t*>(table);
        const auto index = hn::BitCast(dw, hn::LoadU(d, indices));
        const auto even = permute<4>(pairs, hn::ShiftRight<1>(index));
        const auto odd = permute<4>(pairs, hn::ShiftRight<9>(index));
        const auto low = hn::IfThenElse(hn::TestBit(index, splat(dw, 1)), hn::ShiftRight<8>(even), even);
        const auto high = hn::IfThenElse(hn::TestBit(index, splat(dw, 0x100)), odd, hn::ShiftLeft<8>(odd));
        return hn::BitCast(d, hn::IfVecThenElse(splat(dw, 0xff), low, high));
    } else {
        return permute<4 * sizeof(T)>(table, load_as(d, indices));
    }
}

constexpr std::size_t widest_in_vectors = 4;
#elif PIXFUSE_SIMD
HWY_INLINE hn::Vec<Tag<std::uint8_t>> entries(Tag<std::uint8_t> d, const std::uint8_t* table,
                                              const std::uint8_t* indices) {
    auto index = hn::LoadU(d, indices);
    auto found = hn::Zero(d);
    HWY_UNROLL(16)
    for (int row = 0; row < 16; ++row) {
        // An index outside this row gets its top bit set, and so finds 0.
        const auto in_row = hn::And(hn::SaturatedAdd(index, splat(d, 0x70)), splat(d, 0x8f));
        found = hn::Or(found, hn::TableLookupBytesOr0(hn::LoadDup128(d, table + 16 * row), in_row));
        index = hn::Sub(index, splat(d, 16));
    }
    return found;
}

constexpr std::size_t widest_in_vectors = 1;
#endif

template <class T>
HWY_FLATTEN void lookup(const Step& step, std::byte* const* registers, std::size_t count,
                        [[maybe_unused]] const std::byte* ahead) {
    const auto* indices = reinterpret_cast<const std::uint8_t*>(registers[step.operands[0]]);
    const auto* HWY_RESTRICT table = reinterpret_cast<const T*>(registers[step.operands[1]]);
    auto* HWY_RESTRICT out = reinterpret_cast<T*>(registers[step.result]);
#if PIXFUSE_SIMD
    if constexpr (sizeof(T) <= widest_in_vectors) {
        const Tag<T> d;
        each_vector(d, count, ahead, [&](std::size_t i, std::size_t /*offset*/) PIXFUSE_LAMBDA {
            hn::StoreU(entries(d, table, indices + i), d, out + i);
        });
        return;
    }
#endif
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < count; ++i) {
        out[i] = table[indices[i]];
    }
}

Loop lookup_loop(int size) {
    return visit_size(size, []<class T>(T) -> Loop { return &lookup<T>; });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Loop, lookup_loop, (int size), (size));
