// The loops that move samples between layouts.

#include "cpu/simd/config.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/move.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "cpu/simd/common-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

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

template <class D, bool Split, int Lanes>
HWY_NOINLINE HWY_FLATTEN void weave_vectors(const Weave& weave, int64_t count) {
    using T = hn::TFromD<D>;
    const D d;
    const int64_t ahead = weave.ahead;
    for (int64_t line = 0; line < weave.lines; ++line) {
        T* pixels = reinterpret_cast<T*>(weave.pixels + line * weave.pitch);
        T* planes[Lanes];
        for (int k = 0; k < Lanes; ++k) {
            planes[k] = reinterpret_cast<T*>(weave.planes[k]) + line * weave.length;
        }
        each_piece(count, lanes_of<D>, [&](int64_t i) PIXFUSE_LAMBDA {
            for (int byte = 0; byte < Lanes * lanes_of<D> * static_cast<int>(sizeof(T)); byte += 64) {
                prefetch(pixels + Lanes * i, ahead + byte);
            }
            hn::Vec<D> v[Lanes];
            if constexpr (Split) {
                if constexpr (Lanes == 2) {
                    hn::LoadInterleaved2(d, pixels + 2 * i, v[0], v[1]);
                } else if constexpr (Lanes == 3) {
                    hn::LoadInterleaved3(d, pixels + 3 * i, v[0], v[1], v[2]);
                } else {
                    hn::LoadInterleaved4(d, pixels + 4 * i, v[0], v[1], v[2], v[3]);
                }
                for (int k = 0; k < Lanes; ++k) {
                    hn::StoreU(v[k], d, planes[k] + i);
                }
            } else {
                for (int k = 0; k < Lanes; ++k) {
                    v[k] = hn::LoadU(d, planes[k] + i);
                }
                if constexpr (Lanes == 2) {
                    hn::StoreInterleaved2(v[0], v[1], d, pixels + 2 * i);
                } else if constexpr (Lanes == 3) {
                    hn::StoreInterleaved3(v[0], v[1], v[2], d, pixels + 3 * i);
                } else {
                    hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, pixels + 4 * i);
                }
            }
        });
    }
}

template <class D, bool Split>
void weave_lanes(const Weave& weave, int64_t count) {
    if (weave.lanes == 2) {
        weave_vectors<D, Split, 2>(weave, count);
    } else if (weave.lanes == 3) {
        weave_vectors<D, Split, 3>(weave, count);
    } else {
        weave_vectors<D, Split, 4>(weave, count);
    }
}

/// How elements of `Size` bytes sit in vectors. Those of 3, 6 or 12 bytes are padded by a third in registers, so that
/// a block always holds `side` whole elements, which take `block_bytes` in memory.
template <int Size>
struct Elements {
    static constexpr bool padded = Size % 3 == 0;
    static constexpr int held = padded ? Size / 3 * 4 : Size;
    static constexpr int side = 16 / held;
    static constexpr int block_bytes = side * Size;
    using Lane = hwy::UnsignedFromSize<std::min(held, 8)>;

    /// Byte shuffles of a block, from memory to registers (of bytes that were loaded `skip` too early) and back.
    static constexpr std::array<std::uint8_t, 16> padding(int skip) {
        std::array<std::uint8_t, 16> from{};
        for (int i = 0; i < 16; ++i) {
            from[i] = skip + i / held * Size + std::min(i % held, Size - 1);
        }
        return from;
    }

    static constexpr std::array<std::uint8_t, 16> unpadding(bool reverse) {
        std::array<std::uint8_t, 16> from{};
        for (int i = 0; i < block_bytes; ++i) {
            from[i] = (reverse ? side - 1 - i / Size : i / Size) * held + i % Size;
        }
        return from;
    }

    alignas(16) static constexpr std::array<std::array<std::uint8_t, 16>, 4> shuffles{
        padding(0), padding(4), unpadding(false), unpadding(true)};
};

template <class D>
constexpr int blocks_of = lanes_of<D> * sizeof(hn::TFromD<D>) / 16;

template <class D>
HWY_INLINE hn::Vec<D> shuffle(D d, hn::Vec<D> v, const std::array<std::uint8_t, 16>& from) {
    const hn::Repartition<std::uint8_t, D> bytes;
    return hn::BitCast(d, hn::TableLookupBytes(hn::BitCast(bytes, v), hn::LoadDup128(bytes, from.data())));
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

/// A padded block is loaded with the 4 bytes after it, or if `late` with those before it.
template <class E, class D>
HWY_INLINE hn::Vec<D> load_elements(D d, const std::byte* from, int64_t distance, bool late) {
    if constexpr (E::padded) {
        return shuffle(d, load_blocks(d, from - (late ? 4 : 0), distance), E::shuffles[late ? 1 : 0]);
    } else {
        return load_blocks(d, from, distance);
    }
}

/// Stores a vector's elements in a row; if `Reverse`, those of each block backwards.
template <class E, bool Reverse, class D>
HWY_INLINE void store_elements(hn::Vec<D> v, D d, std::byte* to) {
    if constexpr (E::padded || Reverse) {
        v = shuffle(d, v, E::shuffles[Reverse ? 3 : 2]);
    }
    if constexpr (E::padded) {
        const hn::Repartition<std::uint32_t, D> words;
        HWY_ALIGN static constexpr std::int32_t filled[16] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
        auto packed = hn::BitCast(words, v);
        if constexpr (blocks_of<D> > 1) {
            packed = hn::TableLookupLanes(
                packed,
                hn::IndicesFromVec(words, hn::And(hn::LoadU(hn::RebindToSigned<decltype(words)>(), filled),
                                                  splat(hn::RebindToSigned<decltype(words)>(), 4 * blocks_of<D> - 1))));
        }
        // Elsewhere a masked store is slow, or writes back the bytes that it should leave alone.
#if HWY_TARGET == HWY_AVX3
        hn::BlendedStore(packed, hn::FirstN(words, 3 * blocks_of<D>), words, reinterpret_cast<std::uint32_t*>(to));
#else
        const hn::Half<decltype(words)> half;
        const hn::Half<decltype(half)> quarter;
        store(hn::LowerHalf(half, packed), half, to);
        store(hn::LowerHalf(quarter, hn::UpperHalf(half, packed)), quarter, to + 8 * blocks_of<D>);
#endif
    } else {
        store(v, d, to);
    }
}

/// `to` is contiguous along its rows, and `from` is too, but backwards.
template <int Size, class D>
HWY_NOINLINE HWY_FLATTEN void mirror(Grid to, Grid from, int64_t rows, int64_t columns) {
    using E = Elements<Size>;
    constexpr int64_t count = blocks_of<D> * E::side;
    const D d;
    for (int64_t y = 0; y < rows; ++y) {
        each_piece(columns, count, [&](int64_t x) PIXFUSE_LAMBDA {
            const std::byte* in = from.data + y * from.row - (x + E::side - 1) * Size;
            prefetch(in, from.row);
            prefetch(to.data + y * to.row + x * Size, 2048);
            store_elements<E, true>(load_elements<E>(d, in, -E::block_bytes, x == 0), d,
                                    to.data + y * to.row + x * Size);
        });
    }
}

/// `to` is contiguous along its rows, and `from` down its columns. It reads a whole block of each, however few the
/// rows.
template <int Size, class D>
HWY_NOINLINE HWY_FLATTEN void transpose(Grid to, Grid from, int64_t rows, int64_t columns) {
    using E = Elements<Size>;
    constexpr int side = E::side;
    constexpr int64_t count = blocks_of<D> * side;
    const D d;
    each_piece(columns, count, [&](int64_t x) PIXFUSE_LAMBDA {
        int64_t turn = 0;
        each_piece(std::max<int64_t>(rows, side), side, [&](int64_t y) PIXFUSE_LAMBDA {
            const std::byte* in = from.data + x * from.column + y * Size;
            std::byte* out = to.data + y * to.row + x * Size;
            // Neither side has runs long enough for the processor to prefetch. A cache line of `from` lasts 4 turns.
            constexpr int64_t share = divide_up(count, 4);
            for (int i = 0; i < share; ++i) {
                prefetch(in, (count + turn % 4 * share + i) * from.column);
            }
            ++turn;
            hn::Vec<D> v[side];
            HWY_UNROLL(16)
            for (int i = 0; i < side; ++i) {
                prefetch(out, i * to.row + 64 + (E::padded ? 32 : 0));
                v[i] = load_elements<E>(d, in + i * from.column, side * from.column, y > 0);
            }
            // Each perfect shuffle rotates the bits of (vector, lane) by one, until the two have changed places.
            HWY_UNROLL(4)
            for (int done = 1; done < side; done *= 2) {
                hn::Vec<D> next[side];
                HWY_UNROLL(8)
                for (int i = 0; i < side / 2; ++i) {
                    next[2 * i] = hn::InterleaveLower(d, v[i], v[i + side / 2]);
                    next[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + side / 2]);
                }
                HWY_UNROLL(16)
                for (int i = 0; i < side; ++i) {
                    v[i] = next[i];
                }
            }
            HWY_UNROLL(16)
            for (int i = 0; i < side; ++i) {
                if (i < rows) {
                    store_elements<E, false>(v[i], d, out + i * to.row);
                }
            }
        });
    });
}
#endif

template <class T, bool Split>
void weave(const Weave& weave) {
    constexpr int64_t size = sizeof(T);
    int64_t done = 0;
#if PIXFUSE_SIMD
    const int64_t whole = weave.length - (weave.last_lanes < weave.lanes ? 1 : 0);
    if (whole >= lanes_of<Tag<T>>) {
        weave_lanes<Tag<T>, Split>(weave, done = whole);
    } else if (whole >= lanes_of<Block<T>>) {
        weave_lanes<Block<T>, Split>(weave, done = whole);
    }
#endif
    for (int k = 0; k < weave.lanes && done < weave.length; ++k) {
        const Grid pixels{weave.pixels + (done * weave.lanes + k) * size, weave.pitch, weave.lanes * size};
        const Grid plane{weave.planes[k] + done * size, weave.length * size, size};
        const int64_t count = weave.length - done - (k < weave.last_lanes ? 0 : 1);
        copy_elements<size>(Split ? plane : pixels, Split ? pixels : plane, weave.lines, count);
    }
}

#if PIXFUSE_SIMD
/// A dense image that is a few samples wide is one line of pixels with that many channels.
template <class T>
bool transpose_narrow(Grid to, Grid from, int64_t rows, int64_t columns) {
    constexpr int64_t size = sizeof(T);
    const bool split = rows >= 2 && rows <= 4 && from.column == rows * size;
    const bool join = columns >= 2 && columns <= 4 && to.row == columns * size;
    const int64_t addresses =
        std::bit_cast<std::intptr_t>(to.data) | std::bit_cast<std::intptr_t>(from.data) | to.row | from.column;
    if ((!split && !join) || addresses % size != 0) {
        return false;
    }
    const int lanes = static_cast<int>(split ? rows : columns);
    Weave line{split ? from.data : to.data, 0, 1, split ? columns : rows, lanes, lanes};
    for (int k = 0; k < lanes; ++k) {
        line.planes[k] = split ? to.data + k * to.row : from.data + k * from.column;
    }
    (split ? weave<T, true> : weave<T, false>)(line);
    return true;
}

/// Handles a `to` that is contiguous along its rows and a `from` that is not, where vectors can.
template <int Size>
bool rearrange(Grid to, Grid from, int64_t rows, int64_t columns) {
    using E = Elements<Size>;
    using Whole = Tag<typename E::Lane>;
    using Part = Block<typename E::Lane>;
    // Padded blocks need neighbours to borrow bytes from.
    constexpr int64_t spare = E::padded ? E::side : 0;
    const bool wide = columns >= blocks_of<Whole> * E::side + spare;
    if (from.column == -Size && columns >= E::side + 2 * spare) {
        (wide ? mirror<Size, Whole> : mirror<Size, Part>)(to, from, rows, columns);
        return true;
    }
    if (from.row == -Size) {
        to = {to.data + (rows - 1) * to.row, -to.row, to.column};
        from = {from.data - (rows - 1) * Size, Size, from.column};
    }
    if (from.row == Size && rows >= E::side + spare && columns >= E::side) {
        (wide ? transpose<Size, Whole> : transpose<Size, Part>)(to, from, rows, columns);
        return true;
    }
    if constexpr (Size == sizeof(typename E::Lane)) {
        if (from.row == Size && transpose_narrow<typename E::Lane>(to, from, rows, columns)) {
            return true;
        }
        // A block that starts at a short column of dense memory runs on into the next ones, while there are any.
        const int64_t most = columns - E::side;
        if (from.row == Size && from.column == rows * Size && most >= blocks_of<Whole> * E::side) {
            transpose<Size, Whole>(to, from, rows, most);
            copy_elements<Size>({to.data + most * Size, to.row, Size},
                                {from.data + most * from.column, Size, from.column}, rows, E::side);
            return true;
        }
    }
    return false;
}
#endif

/// Both are contiguous along their rows.
void copy_rows(Grid to, Grid from, int64_t rows, int64_t bytes) {
#if PIXFUSE_SIMD
    const Tag<std::uint8_t> d;
    if (rows > 1 && bytes >= lanes_of<decltype(d)>) {
        for (int64_t y = 0; y < rows; ++y, to.data += to.row, from.data += from.row) {
            each_piece(bytes, lanes_of<decltype(d)>, [&](int64_t i) PIXFUSE_LAMBDA {
                prefetch(from.data + i, from.ahead);
                prefetch(to.data + i, to.ahead);
                store(load(d, from.data + i), d, to.data + i);
            });
        }
        return;
    }
#endif
    for (int64_t y = 0; y < rows; ++y) {
        std::memcpy(to.data + y * to.row, from.data + y * from.row, bytes);
    }
}

template <int Size>
void copy(Grid to, Grid from, int64_t rows, int64_t columns) {
    if (columns == 1 || (rows > 1 && std::abs(to.column) != Size && std::abs(to.row) == Size)) {
        to = to.transposed();
        from = from.transposed();
        std::swap(rows, columns);
    }
    if (to.column == -Size) {
        to = {to.data - (columns - 1) * Size, to.row, Size};
        from = {from.data + (columns - 1) * from.column, from.row, -from.column};
    }
    if (to.row == columns * to.column && from.row == columns * from.column) {
        columns *= std::exchange(rows, 1);
    }
    if (to.column == Size && from.column == Size && columns > 4) {
        copy_rows(to, from, rows, columns * Size);
        return;
    }
#if PIXFUSE_SIMD
    if constexpr (Size <= 16) {
        if (to.column == Size && rearrange<Size>(to, from, rows, columns)) {
            return;
        }
    }
#endif
    copy_elements<Size>(to, from, rows, columns);
}

template <class T>
constexpr Movers sample_movers{&copy<sizeof(T)>, &weave<T, true>, &weave<T, false>};

Movers choose_movers(int size) {
    switch (size) {
        case 1:
            return sample_movers<std::uint8_t>;
        case 2:
            return sample_movers<std::uint16_t>;
        case 4:
            return sample_movers<std::uint32_t>;
        case 8:
            return sample_movers<std::uint64_t>;
        case 3:
            return {&copy<3>};
        case 6:
            return {&copy<6>};
        case 12:
            return {&copy<12>};
        case 16:
            return {&copy<16>};
        case 24:
            return {&copy<24>};
        case 32:
            return {&copy<32>};
        default:
            return {};
    }
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_movers);

Movers movers(int size) { return HWY_DYNAMIC_DISPATCH(choose_movers)(size); }

}  // namespace pixfuse::cpu
#endif
