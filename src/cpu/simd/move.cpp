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
    for (int64_t line = 0; line < weave.lines; ++line) {
        T* pixels = reinterpret_cast<T*>(weave.pixels + line * weave.pitch);
        T* planes[Lanes];
        for (int k = 0; k < Lanes; ++k) {
            planes[k] = reinterpret_cast<T*>(weave.planes[k]) + line * weave.length;
        }
        each_piece(count, lanes_of<D>, [&](int64_t i) PIXFUSE_LAMBDA {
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

template <class D>
HWY_INLINE hn::Vec<D> reversed(D d, hn::Vec<D> v) {
    if constexpr (sizeof(hn::TFromD<D>) == 1) {
        const hn::RepartitionToWide<D> dw;
        const auto pairs = hn::Reverse(dw, hn::BitCast(dw, v));
        return hn::BitCast(d, hn::Or(hn::ShiftLeft<8>(pairs), hn::ShiftRight<8>(pairs)));
    } else {
        return hn::Reverse(d, v);
    }
}

template <class D>
void mirror(Grid to, Grid from, int64_t rows, int64_t columns) {
    constexpr int64_t size = sizeof(hn::TFromD<D>);
    const D d;
    for (int64_t y = 0; y < rows; ++y) {
        each_piece(columns, lanes_of<D>, [&](int64_t x) PIXFUSE_LAMBDA {
            const auto v = load(d, from.data + y * from.row - (x + lanes_of<D> - 1) * size);
            store(reversed(d, v), d, to.data + y * to.row + x * size);
        });
    }
}

/// A vector whose blocks come from places that are `distance` apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::byte* from, int64_t distance) {
    constexpr int64_t blocks = lanes_of<D> * sizeof(hn::TFromD<D>) / 16;
    if constexpr (blocks == 1) {
        return load(d, from);
    } else {
        const hn::Half<D> half;
        return hn::Combine(d, load_blocks(half, from + blocks / 2 * distance, distance),
                           load_blocks(half, from, distance));
    }
}

/// `to` is contiguous along its rows, and `from` down its columns.
template <class D>
HWY_NOINLINE HWY_FLATTEN void transpose(Grid to, Grid from, int64_t rows, int64_t columns) {
    constexpr int64_t size = sizeof(hn::TFromD<D>);
    constexpr int side = 16 / size;
    const D d;
    each_piece(columns, lanes_of<D>, [&](int64_t x) PIXFUSE_LAMBDA {
        each_piece(rows, side, [&](int64_t y) PIXFUSE_LAMBDA {
            hn::Vec<D> v[side];
            const std::byte* in = from.data + x * from.column + y * size;
            HWY_UNROLL(16)
            for (int i = 0; i < side; ++i) {
                v[i] = load_blocks(d, in + i * from.column, side * from.column);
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
            std::byte* out = to.data + y * to.row + x * size;
            HWY_UNROLL(16)
            for (int i = 0; i < side; ++i) {
                store(v[i], d, out + i * to.row);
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

/// Handles a `to` that is contiguous along its rows and a `from` that is not, where vectors can.
template <class T>
bool rearrange([[maybe_unused]] Grid to, [[maybe_unused]] Grid from, [[maybe_unused]] int64_t rows,
               [[maybe_unused]] int64_t columns) {
#if PIXFUSE_SIMD
    constexpr int64_t size = sizeof(T);
    constexpr int64_t side = lanes_of<Block<T>>;
    const bool wide = columns >= lanes_of<Tag<T>>;
    if (from.column == -size && columns >= side) {
        (wide ? mirror<Tag<T>> : mirror<Block<T>>)(to, from, rows, columns);
        return true;
    }
    if (from.row == -size) {
        to = {to.data + (rows - 1) * to.row, -to.row, to.column};
        from = {from.data - (rows - 1) * size, size, from.column};
    }
    if (from.row != size) {
        return false;
    }
    if (rows >= side && columns >= side) {
        (wide ? transpose<Tag<T>> : transpose<Block<T>>)(to, from, rows, columns);
        return true;
    }
    // A dense image that is a few samples wide is one line of pixels with that many channels.
    const bool split = rows >= 2 && rows <= 4 && from.column == rows * size;
    const bool join = columns >= 2 && columns <= 4 && to.row == columns * size;
    if ((split || join) && (std::bit_cast<std::uintptr_t>(to.data) | std::bit_cast<std::uintptr_t>(from.data) |
                            static_cast<std::uintptr_t>(to.row | from.column)) %
                                   size ==
                               0) {
        const int lanes = static_cast<int>(split ? rows : columns);
        Weave line{split ? from.data : to.data, 0, 1, split ? columns : rows, lanes, lanes};
        for (int k = 0; k < lanes; ++k) {
            line.planes[k] = split ? to.data + k * to.row : from.data + k * from.column;
        }
        (split ? weave<T, true> : weave<T, false>)(line);
        return true;
    }
#endif
    return false;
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
        for (int64_t y = 0; y < rows; ++y) {
            std::memcpy(to.data + y * to.row, from.data + y * from.row, columns * Size);
        }
        return;
    }
    if constexpr (Size <= 8) {
        if (to.column == Size && rearrange<hwy::UnsignedFromSize<Size>>(to, from, rows, columns)) {
            return;
        }
    }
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
