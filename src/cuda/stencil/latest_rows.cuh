#pragma once

// The latest rows of a line buffer, in a thread's registers, with what the border puts above and below the image.

#include "cuda/device/lanes.cuh"
#include "ir/shared/border.hpp"

namespace pixfuse::gpu {

/// Gives each of the `Rows` rows that lies outside the image what the border says. The row after them is the fill.
template <int Rows, ir::Border Border, class Row>
__noinline__ void copy_border_rows(Row* rows, int oldest, int height) {
#pragma unroll 1
    for (int slot = 0; slot < Rows; ++slot) {
        const int source = ir::source_index(Border, oldest + slot, height);
        if (source != oldest + slot || source < 0) {
            rows[slot] = rows[source < 0 ? Rows : ::min(::max(source - oldest, 0), Rows - 1)];
        }
    }
}

template <class Cell, int Columns, int Rows, int ReachY, ir::Border Border>
struct LatestRows {
    static constexpr int columns = Columns;
    static constexpr int inset = Border == ir::Border::inner ? 1 : 0;

    /// The newest row is the last.
    Cell cells[Rows][columns];

    /// Drops the oldest row. In an unrolled loop, that only renames registers.
    __forceinline__ void advance() {
        repeat<(Rows - 1) * columns>(
            [&](int i) PIXFUSE_INLINE { cells[i / columns][i % columns] = cells[i / columns + 1][i % columns]; });
    }

    /// In place of `set`, for a row that no result depends on. Keeping the old row instead would cost a copy of it in
    /// every step, and so would a zero that the compiler can move.
    __forceinline__ void skip() {
        u32 zero;
        asm volatile("mov.b32 %0, 0;" : "=r"(zero));
        repeat<columns>([&](int i) PIXFUSE_INLINE { cells[Rows - 1][i] = from_bits<Cell>(zero); });
    }

    /// After the newest row is set, which is row `y` of the image.
    __forceinline__ void end_row(Cell fill, int y, int height) {
        if constexpr (ReachY > 0 && Border != ir::Border::wrap) {
            if (__builtin_expect(y == ReachY || y >= height - inset, 0)) {
                add_border_rows(fill, y, height);
            }
        }
    }

private:
    /// The rows above the image are set when their sources have all come, and each row below it when it comes.
    __forceinline__ void add_border_rows(Cell fill, int y, int height) {
        if (height <= ReachY + inset) {
            return add_rows_of_short_image(fill, y, height);
        }
        constexpr int tall = 1024;
        const auto set_row = [&](bool now, int newest, int row) PIXFUSE_INLINE {
            const int source = ir::source_index(Border, row, tall);
            repeat<columns>([&](int i) PIXFUSE_INLINE {
                const Cell value = source < 0 ? fill : cells[Rows - 1 - (newest - source)][i];
                const Cell old = cells[Rows - 1 - (newest - row)][i];
                cells[Rows - 1 - (newest - row)][i] = now ? value : old;
            });
        };
        repeat<ReachY + inset>([&](int i) PIXFUSE_INLINE { set_row(y == ReachY, ReachY, i - ReachY); });
        repeat<ReachY + inset>(
            [&](int i) PIXFUSE_INLINE { set_row(y - height == i - inset, tall + i - inset, tall + i - inset); });
    }

    /// Here a row may be reflected many times. Registers cannot be indexed, so the rows pass through local memory.
    __forceinline__ void add_rows_of_short_image(Cell fill, int y, int height) {
        using Row = Several<Cell, (columns + 3) / 4 * 4>;
        Row rows[Rows + 1];
        repeat<(Rows + 1) * columns>([&](int i) PIXFUSE_INLINE {
            rows[i / columns].at[i % columns] = i < Rows * columns ? cells[i / columns % Rows][i % columns] : fill;
        });
        copy_border_rows<Rows, Border>(rows, y - (Rows - 1), height);
        repeat<Rows * columns>(
            [&](int i) PIXFUSE_INLINE { cells[i / columns][i % columns] = rows[i / columns].at[i % columns]; });
    }
};

}  // namespace pixfuse::gpu
