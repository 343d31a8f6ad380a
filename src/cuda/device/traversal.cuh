#pragma once

// The row-major traversal, which divides the pixels of one item (an image, a box or a row) among the threads of its
// blocks. A thread takes groups of `Stage::group` neighbouring pixels, with several in flight. The ends of rows are
// handled afterwards, one pixel for each thread, so that no warp of the main loop diverges. If an unaligned stage
// stores nothing, a row's last group instead overlaps the one before it, and accumulators skip the repeated pixels.

#include "cuda/device/scalar.cuh"
#include "cuda/device/store.cuh"

namespace pixfuse::gpu {

/// Some rows of one image, and this thread's index among the threads that share them.
struct Share {
    u32 item, first_row, rows, thread, threads, block;
};

/// A share for all the threads of `blocks` blocks.
__forceinline__ Share share_of_blocks(u32 item, u32 first_row, u32 rows, u32 block, u32 blocks) {
    return {item, first_row, rows, block * blockDim.x + threadIdx.x, blocks * blockDim.x, block};
}

/// What a visitor is told about a group: the mode for its stores, and whether it follows all of the thread's earlier
/// groups in row order.
template <Mode M, bool InOrder>
struct Arrival {
    static constexpr Mode mode = M;
    static constexpr bool in_order = InOrder;

    /// How many of the group's first pixels an overlapping group has visited already.
    u32 skipped = 0;
};

/// The loads of one group, and the prologue on them.
template <class Stage, class Policy>
struct Group : Stage::template Loads<Policy> {
    __forceinline__ void fetch(const typename Stage::Parameters& p, Position at) {
        this->each([&](auto& load, int index) PIXFUSE_INLINE { load.fetch(p.planes[index], at); });
    }

    __forceinline__ auto compute(const typename Stage::Context& context) {
        this->each([](auto& load, int) PIXFUSE_INLINE { load.settle(); });
        return Stage::template prologue<Policy::pixels>(context, *this);
    }
};

/// Visits the next `Stage::unroll` groups that `next` yields. `arrival` gives the `Arrival` of a position.
template <class Stage, class Policy, class Next, class How, class Visit>
__forceinline__ void visit_groups(const typename Stage::Context& context, Next next, How arrival, Visit& visit) {
    Group<Stage, Policy> groups[Stage::unroll];
    Position at[Stage::unroll];
    bool inside[Stage::unroll];
#pragma unroll
    for (int i = 0; i < Stage::unroll; ++i) {
        inside[i] = next(at[i]);
        if (inside[i]) {
            groups[i].fetch(context.p, at[i]);
        }
    }
#pragma unroll
    for (int i = 0; i < Stage::unroll; ++i) {
        if (inside[i]) {
            visit(groups[i].compute(context), at[i], arrival(at[i]));
        }
    }
}

/// Visits `rows` x `columns` single pixels, at the positions that `place` gives them.
template <class Stage, class Place, class Visit>
__forceinline__ void visit_pixels(const typename Stage::Context& context, Share share, u32 rows, u32 columns,
                                  Place place, Visit& visit) {
    if (columns == 0) {
        return;
    }
    // The last threads have the least other work.
    u32 row = 0;
    u32 column = share.threads - 1 - share.thread;
#pragma unroll 1
    for (; (row += column / columns) < rows; column += share.threads) {
        column %= columns;
        const Position at = place(row, column);
        Group<Stage, DirectLoads<1, Mode::samples>> pixel;
        pixel.fetch(context.p, at);
        visit(pixel.compute(context), at, Arrival<Mode::samples, false>());
    }
}

struct WholeImages {
    /// The pixels that a share covers. Only the region traversal has to look them up.
    template <class Stage>
    static __forceinline__ Share pixels_of(const typename Stage::Parameters&, Share share) {
        return share;
    }
};

/// Calls `visit(values, position, arrival)` for every pixel of the share.
struct RowTraversal : WholeImages {
    template <class Stage, class Visit>
    static __forceinline__ void run(const typename Stage::Context& context, Share share, Visit visit) {
        run_columns<Stage>(context, share, context.p, 0, visit);
    }

    /// Visits the columns from `first_x` on. `row_of` gives their `width`, `groups` and steps.
    template <class Stage, class Row, class Visit>
    static __forceinline__ void run_columns(const typename Stage::Context& context, Share share, const Row& row_of,
                                            u32 first_x, Visit& visit) {
        constexpr int n = Stage::group;
        const auto& p = context.p;

        // Neighbouring threads differ in the inner index, which is usually the group's.
        const u32 inners = Stage::column_major ? share.rows : row_of.groups;
        const u32 outers = Stage::column_major ? row_of.groups : share.rows;
        u32 outer = inners == 0 ? outers : share.thread / inners;
        u32 inner = share.thread - outer * inners;
        const auto next = [&](Position& at) PIXFUSE_INLINE {
            const bool inside = outer < outers;
            const u32 y = share.first_row + (Stage::column_major ? inner : outer);
            const u32 group = Stage::column_major ? outer : inner;
            at = {share.item, y,
                  Stage::mode == Mode::spaced ? group / 32 * 32 * n + group % 32
                  : Stage::overlaps           ? first_x + ::min(group * n, row_of.width - n)
                                              : first_x + Stage::head(p, share.item, y) + group * n};
            inner += row_of.step_inner;
            outer += row_of.step_outer + (inner >= inners);
            inner -= inner >= inners ? inners : 0;
            return inside;
        };
        const auto arrival = [&](Position at) PIXFUSE_INLINE {
            return Arrival<Stage::mode, !Stage::column_major>{Stage::overlaps ? (first_x - at.x) % n : 0};
        };
#pragma unroll 1
        while (outer < outers) {
            visit_groups<Stage, DirectLoads<n, Stage::mode>>(context, next, arrival, visit);
        }
        if (n > 1 && row_of.width > row_of.groups * n) {
            const auto place = [&](u32 row, u32 column) PIXFUSE_INLINE {
                const u32 y = share.first_row + row;
                return Position{share.item, y,
                                first_x + column + (column < Stage::head(p, share.item, y) ? 0 : row_of.groups * n)};
            };
            visit_pixels<Stage>(context, share, share.rows, row_of.width - row_of.groups * n, place, visit);
        }
    }
};

}  // namespace pixfuse::gpu
