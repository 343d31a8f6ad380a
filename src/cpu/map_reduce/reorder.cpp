#define HWY_TARGET_INCLUDE "cpu/map_reduce/reorder.cpp"
#include "cpu/simd/each_target.hpp"

#include "cpu/map_reduce/loops.hpp"
#include "cpu/simd/move-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

#if PIXFUSE_SIMD
/// Goes on from byte `done` of a row while a whole vector fits, and tells how far it got. With blocks of 3 `Words`, the
/// last quarter of what it stores is left for the next store to put right.
template <int Words, class D>
HWY_INLINE int64_t reorder_vectors(D d, Grid to, Grid from, int64_t done, int64_t bytes, const ByteOrder& order) {
    for (; done + blocks_of<D> * 16 <= bytes; done += blocks_of<D> * Words * 4) {
        prefetch(from.data + done, from.ahead);
        prefetch(to.data + done, to.ahead);
        const auto v = load(d, from.data + done);
        if constexpr (Words == 4) {
            store(shuffle(d, v, order), d, to.data + done);
        } else {
            store(close_blocks(d, shuffle(d, open_blocks<false>(d, v), order)), d, to.data + done);
        }
    }
    return done;
}

template <int Words>
HWY_FLATTEN void reorder(Grid to, Grid from, int64_t rows, int64_t bytes, const ByteOrder& given) {
    alignas(16) const ByteOrder order = given;
    for (int64_t y = 0; y < rows; ++y, to.data += to.row, from.data += from.row) {
        int64_t done = reorder_vectors<Words>(Tag<std::uint32_t>(), to, from, 0, bytes, order);
        done = reorder_vectors<Words>(Block<std::uint32_t>(), to, from, done, bytes, order);
        for (int64_t i = 0; done + i < bytes; ++i) {
            to.data[done + i] = from.data[done + order[i]];
        }
    }
}

/// Larger pixels wait for memory either way.
ReorderLoop reorder_loop(int size) { return 8 % size == 0 ? reorder<4> : (6 % size == 0 ? reorder<3> : nullptr); }
#else
ReorderLoop reorder_loop(int /*size*/) { return nullptr; }
#endif

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

PIXFUSE_DISPATCH(ReorderLoop, reorder_loop, (int size), (size));
