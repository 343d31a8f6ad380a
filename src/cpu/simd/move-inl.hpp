// What the loops that move samples share. Highway includes this file once for each target.

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {

using std::int64_t;

/// Copies `Size` bytes at a time, so it needs no alignment.
template <int Size>
HWY_NOINLINE void copy_elements(Grid to, Grid from, int64_t rows, int64_t columns) {
    if (columns < 8 && rows > columns) {
        to = to.transposed();
        from = from.transposed();
        std::swap(rows, columns);
    }
    for (int64_t y = 0; y < rows; ++y) {
        std::byte* out = to.data + y * to.row;
        const std::byte* in = from.data + y * from.row;
        HWY_UNROLL(4)
        for (int64_t x = 0; x < columns; ++x) {
            std::memcpy(out + x * to.column, in + x * from.column, Size);
        }
    }
}

#if PIXFUSE_SIMD
/// One 128-bit block: for what is too short for a whole vector.
template <class T>
using Block = hn::Full128<T>;

template <class D>
constexpr int64_t lanes_of = hn::MaxLanes(D());

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const std::byte* from) {
    return hn::BitCast(d, hn::LoadU(hn::Repartition<std::uint8_t, D>(), reinterpret_cast<const std::uint8_t*>(from)));
}

template <class D>
HWY_INLINE void store(hn::Vec<D> v, D /*d*/, std::byte* to) {
    const hn::Repartition<std::uint8_t, D> bytes;
    hn::StoreU(hn::BitCast(bytes, v), bytes, reinterpret_cast<std::uint8_t*>(to));
}

/// Calls `f` with the start of each piece of `count`, which is at least one piece. The last overlaps the one before.
template <class F>
HWY_INLINE void each_piece(int64_t count, int64_t piece, F f) {
    for (int64_t i = 0; i < count; i += piece) {
        f(std::min(i, count - piece));
    }
}

template <class D>
constexpr int blocks_of = lanes_of<D> * sizeof(hn::TFromD<D>) / 16;

template <class D>
HWY_INLINE hn::Vec<D> shuffle(D d, hn::Vec<D> v, const std::array<std::uint8_t, 16>& from) {
    const hn::Repartition<std::uint8_t, D> bytes;
    return hn::BitCast(d, hn::TableLookupBytes(hn::BitCast(bytes, v), hn::LoadDup128(bytes, from.data())));
}

/// Gives each block of a vector of words the next 3 of them; if `Reverse`, the last block first.
template <bool Reverse, class D>
HWY_INLINE hn::Vec<D> open_blocks(D d, hn::Vec<D> v) {
    static constexpr auto from = [] {
        std::array<std::int32_t, lanes_of<D>> words{};
        for (int i = 0; i < lanes_of<D>; ++i) {
            words[i] = (Reverse ? blocks_of<D> - 1 - i / 4 : i / 4) * 3 + i % 4;
        }
        return words;
    }();
    return blocks_of<D> == 1 ? v : hn::TableLookupLanes(v, hn::SetTableIndices(d, from.data()));
}

/// Moves the first 3 words of each block together.
template <class D>
HWY_INLINE hn::Vec<D> close_blocks(D d, hn::Vec<D> v) {
    static constexpr auto from = [] {
        std::array<std::int32_t, lanes_of<D>> words{};
        for (int i = 0; i < 3 * blocks_of<D>; ++i) {
            words[i] = i / 3 * 4 + i % 3;
        }
        return words;
    }();
    return blocks_of<D> == 1 ? v : hn::TableLookupLanes(v, hn::SetTableIndices(d, from.data()));
}

/// A vector whose blocks come from places that are `distance` apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::byte* from, int64_t distance) {
    if constexpr (blocks_of<D> == 1) {
        return load(d, from);
    } else {
        const hn::Half<D> half;
        return hn::Combine(d, load_blocks(half, from + blocks_of<D> / 2 * distance, distance),
                           load_blocks(half, from, distance));
    }
}

/// Transposes the square that each block of the vectors makes.
template <class D, int Side>
HWY_INLINE void transpose_blocks(D d, hn::Vec<D> (&v)[Side]) {
    // Each perfect shuffle rotates the bits of (vector, lane) by one, until the two have changed places.
    HWY_UNROLL(4)
    for (int done = 1; done < Side; done *= 2) {
        hn::Vec<D> next[Side];
        HWY_UNROLL(8)
        for (int i = 0; i < Side / 2; ++i) {
            next[2 * i] = hn::InterleaveLower(d, v[i], v[i + Side / 2]);
            next[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + Side / 2]);
        }
        HWY_UNROLL(16)
        for (int i = 0; i < Side; ++i) {
            v[i] = next[i];
        }
    }
}
#endif

}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
