// The loops that split interleaved pixels into planes, and join them again.

#define HWY_TARGET_INCLUDE "cpu/simd/interleave.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/simd/move-inl.hpp"
#include "pixfuse/view.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

#if PIXFUSE_SIMD
template <class D, bool Split, int Lanes>
HWY_NOINLINE HWY_FLATTEN void interleave_vectors(const Interleaving& interleaving, int64_t count) {
    using T = hn::TFromD<D>;
    const D d;
    const int64_t ahead = interleaving.ahead;
    for (int64_t line = 0; line < interleaving.lines; ++line) {
        T* pixels = reinterpret_cast<T*>(interleaving.pixels + line * interleaving.pitch);
        T* planes[Lanes];
        for (int k = 0; k < Lanes; ++k) {
            planes[k] = reinterpret_cast<T*>(interleaving.planes[k]) + line * interleaving.length;
        }
        each_piece(count, lanes_of<D>, [&](int64_t i) PIXFUSE_LAMBDA {
            prefetch(pixels + Lanes * i, ahead, Lanes * lanes_of<D> * sizeof(T));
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

/// For pixels of more than 4 lanes: squares of pixels and lanes are transposed. The block of a pixel with fewer lanes
/// than that runs on into the next ones, so pixels are written in order, and some must follow the `count`.
template <class D, bool Split>
HWY_NOINLINE HWY_FLATTEN void interleave_squares(const Interleaving& interleaving, int64_t count) {
    using T = hn::TFromD<D>;
    const D d;
    constexpr int64_t size = sizeof(T);
    constexpr int side = lanes_of<Block<T>>;
    const int lanes = interleaving.lanes;
    const int64_t step = lanes * size;
    const int64_t ahead = interleaving.ahead;
    std::array<std::byte*, max_channels> planes{};
    std::copy_n(interleaving.planes, lanes, planes.begin());
    for (int64_t line = 0; line < interleaving.lines; ++line) {
        std::byte* pixels = interleaving.pixels + line * interleaving.pitch;
        each_piece(count, lanes_of<D>, [&](int64_t i) PIXFUSE_LAMBDA {
            const int64_t at = (line * interleaving.length + i) * size;
            prefetch(pixels + i * step, ahead, lanes_of<D> * step);
            each_piece(std::max(lanes, side), side, [&](int64_t first) PIXFUSE_LAMBDA {
                std::byte* corner = pixels + i * step + first * size;
                hn::Vec<D> v[side];
                HWY_UNROLL(16)
                for (int k = 0; k < side; ++k) {
                    v[k] = Split ? load_blocks(d, corner + k * step, side * step)
                                 : (k < lanes ? load(d, planes[first + k] + at) : hn::Zero(d));
                }
                transpose_blocks(d, v);
                HWY_ALIGN std::byte blocks[side][blocks_of<D>][16];
                HWY_UNROLL(16)
                for (int k = 0; k < side; ++k) {
                    if (!Split || k < lanes) {
                        store(v[k], d, Split ? planes[first + k] + at : blocks[k][0]);
                    }
                }
                for (int block = 0; !Split && block < blocks_of<D>; ++block) {
                    HWY_UNROLL(16)
                    for (int k = 0; k < side; ++k, corner += step) {
                        std::memcpy(corner, blocks[k][block], 16);
                    }
                }
            });
        });
    }
}

template <class D, bool Split>
void interleave_lanes(const Interleaving& interleaving, int64_t count) {
    if (interleaving.lanes == 2) {
        interleave_vectors<D, Split, 2>(interleaving, count);
    } else if (interleaving.lanes == 3) {
        interleave_vectors<D, Split, 3>(interleaving, count);
    } else if (interleaving.lanes == 4) {
        interleave_vectors<D, Split, 4>(interleaving, count);
    } else {
        interleave_squares<D, Split>(interleaving, count);
    }
}

/// Interleaves as many pixels of each line as vectors can, and tells how many.
template <class T, bool Split>
int64_t interleave_most(const Interleaving& interleaving) {
    constexpr int64_t block = lanes_of<Block<T>>;
    const int64_t left_over = interleaving.lanes > 4 && interleaving.lanes < block
                                  ? divide_up(block - interleaving.last_lanes, interleaving.lanes)
                                  : (interleaving.last_lanes < interleaving.lanes ? 1 : 0);
    const int64_t whole = interleaving.length - left_over;
    if (whole < block) {
        return 0;
    }
    (whole >= lanes_of<Tag<T>> ? interleave_lanes<Tag<T>, Split> : interleave_lanes<Block<T>, Split>)(interleaving,
                                                                                                      whole);
    return whole;
}
#endif

template <class T, bool Split>
void interleaving(const Interleaving& interleaving) {
    constexpr int64_t size = sizeof(T);
#if PIXFUSE_SIMD
    const int64_t done = interleave_most<T, Split>(interleaving);
#else
    const int64_t done = 0;
#endif
    for (int k = 0; k < interleaving.lanes && done < interleaving.length; ++k) {
        const Grid pixels{interleaving.pixels + (done * interleaving.lanes + k) * size, interleaving.pitch,
                          interleaving.lanes * size};
        const Grid plane{interleaving.planes[k] + done * size, interleaving.length * size, size};
        const int64_t count = interleaving.length - done - (k < interleaving.last_lanes ? 0 : 1);
        copy_elements<size>(Split ? plane : pixels, Split ? pixels : plane, interleaving.lines, count);
    }
}

InterleaveLoop interleave_loop(int size, bool split) {
    return visit_size(
        size, [&]<class T>(T) -> InterleaveLoop { return split ? &interleaving<T, true> : &interleaving<T, false>; });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(InterleaveLoop, interleave_loop, (int size, bool split), (size, split));
