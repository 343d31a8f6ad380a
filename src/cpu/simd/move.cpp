// The loops that copy, mirror and transpose.

#define HWY_TARGET_INCLUDE "cpu/simd/move.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/move-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

#if PIXFUSE_SIMD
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
        const auto packed = close_blocks(words, hn::BitCast(words, v));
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
            std::byte* out = to.data + y * to.row + x * Size;
            if (E::padded && x * Size >= 4 * blocks_of<D>) {
                // One load has all the blocks, and runs on into elements that are done.
                const hn::Repartition<std::uint32_t, D> words;
                const auto blocks = open_blocks<true>(words, load(words, in - (count - E::side) * Size));
                store_elements<E, true>(shuffle(d, hn::BitCast(d, blocks), E::shuffles[0]), d, out);
            } else {
                store_elements<E, true>(load_elements<E>(d, in, -E::block_bytes, x == 0), d, out);
            }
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
            transpose_blocks(d, v);
            HWY_UNROLL(16)
            for (int i = 0; i < side; ++i) {
                if (i < rows) {
                    store_elements<E, false>(v[i], d, out + i * to.row);
                }
            }
        });
    });
}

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
    std::array<std::byte*, 4> planes{};
    for (int k = 0; k < lanes; ++k) {
        planes[k] = split ? to.data + k * to.row : from.data + k * from.column;
    }
    interleave_loop(size,
                    split)({split ? from.data : to.data, 0, 1, split ? columns : rows, lanes, lanes, planes.data()});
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

template <class D>
HWY_INLINE void copy_vectors(D d, Grid to, Grid from, int64_t rows, int64_t bytes) {
    for (int64_t y = 0; y < rows; ++y, to.data += to.row, from.data += from.row) {
        each_piece(bytes, lanes_of<D>, [&](int64_t i) PIXFUSE_LAMBDA {
            prefetch(from.data + i, from.ahead);
            prefetch(to.data + i, to.ahead);
            store(load(d, from.data + i), d, to.data + i);
        });
    }
}
#endif

/// Both are contiguous along their rows.
void copy_rows(Grid to, Grid from, int64_t rows, int64_t bytes) {
#if PIXFUSE_SIMD
    using Bytes = Tag<std::uint8_t>;
    if (rows > 1 && bytes >= lanes_of<Bytes>) {
        return copy_vectors(Bytes(), to, from, rows, bytes);
    }
    if (rows > 1 && bytes >= lanes_of<hn::Half<Bytes>>) {
        return copy_vectors(hn::Half<Bytes>(), to, from, rows, bytes);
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

Movers movers(int size) {
    const auto loop = visit_constant<decltype(Movers::copy), 1, 2, 3, 4, 6, 8, 12, 16, 24, 32>(
        size, [](auto bytes) { return &copy<decltype(bytes)::value>; });
    return 8 % size == 0 ? Movers{loop, interleave_loop(size, true), interleave_loop(size, false)} : Movers{loop};
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(Movers, movers, (int size), (size));
