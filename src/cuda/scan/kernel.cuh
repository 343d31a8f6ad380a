#pragma once

// The last of an integral's three kernels: a block writes one band of every channel of every integral.

#include "cuda/scan/bands.cuh"

namespace pixfuse::gpu {

template <class Sum, class T, int N>
__forceinline__ Sum add_lanes(Sum sum, const Lanes<T, N>& lanes) {
    if constexpr (same<T, u8> && N == 4) {
        return sum + dp4a(lanes.words[0], 0x01010101u, 0u);
    } else {
        If<!is_float<T> && sizeof(T) <= 2, s32, Sum> part = 0;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            part += lanes[i];
        }
        return sum + Sum(part);
    }
}

/// An inclusive prefix sum over a warp. The shuffle's own predicate says whether its source lane exists, which saves
/// two instructions in four of the kernel's commonest step.
template <class Sum>
__forceinline__ Sum scan_warp(Sum value) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        if constexpr (sizeof(Sum) == 4) {
            asm volatile("{ .reg .pred p; .reg .b32 x; shfl.sync.up.b32 x|p, %0, %1, 0, -1; @p add.u32 %0, %0, x; }"
                         : "+r"(value)
                         : "r"(distance));
        } else {
            const Sum before = __shfl_up_sync(0xffffffff, value, distance);
            if (threadIdx.x % 32 >= distance) {
                value += before;
            }
        }
    }
    return value;
}

/// The exclusive prefix sum, from the inclusive one. Floats cannot subtract `own`: it may be NaN, or dwarf the rest.
template <class Sum>
__forceinline__ Sum before_lane(Sum through, Sum own) {
    if constexpr (is_float<Sum>) {
        const Sum before = __shfl_up_sync(0xffffffff, through, 1);
        return threadIdx.x % 32 == 0 ? 0 : before;
    } else {
        return through - own;
    }
}

/// An exclusive prefix sum over the block, for each line (one channel of one row). `left(line)` carries the running sum
/// from one strip to the next.
template <class Stage, class Output, class Sum, int Lines, class Left>
__forceinline__ void scan_block(Sum (&totals)[Lines], u32 lines, Left left, bool first, bool last) {
    __shared__ Sum warps[Lines][Stage::threads / 32];
    const u32 lane = threadIdx.x % 32;
    const u32 warp = threadIdx.x / 32;
#pragma unroll
    for (int line = 0; line < Lines; ++line) {
        const Sum through = scan_warp(totals[line]);
        totals[line] = before_lane(through, totals[line]);
        if (lane == 31) {
            warps[line][warp] = through;
        }
    }
    __syncthreads();
#pragma unroll 1
    for (u32 line = warp; line < lines; line += blockDim.x / 32) {
        const Sum carried = first ? Sum(0) : left(line);
        const Sum own = lane < blockDim.x / 32 ? warps[line][lane] : Sum(0);
        const Sum through = scan_warp(own);
        const Sum before = carried + before_lane(through, own);
        if (lane < blockDim.x / 32) {
            warps[line][lane] = before;
        }
        __syncwarp();
        if (lane == 31 && !last) {
            left(line) = carried + through;
        }
    }
    __syncthreads();
#pragma unroll
    for (int line = 0; line < Lines; ++line) {
        totals[line] += warps[line][warp];
    }
    __syncwarp();
}

/// Shared memory for one row of a warp's cells, of any integral.
template <class Stage>
__forceinline__ void* warp_cells() {
    __shared__ __align__(16) char cells[Stage::threads / 32][32 * Stage::staged_bytes];
    return cells[threadIdx.x / 32];
}

/// Writes `count` of a warp's cells, of which each thread has `Each`, from `to` on and `step` bytes apart. They pass
/// through shared memory, so that each store starts at a cache line however the output is aligned. In an overlapping
/// group, the thread's own cells come after the `skipped` ones.
template <class Stage, class Cell, int Each>
__forceinline__ void write_line(char* to, s64 step, u32 count, const Several<Cell, Each>& own, u32 skipped) {
    Cell* cells = static_cast<Cell*>(warp_cells<Stage>());
    if (skipped == 0) {
        reinterpret_cast<Several<Cell, Each>*>(cells)[threadIdx.x % 32] = own;
    } else {
#pragma unroll
        for (u32 i = 1; i < Each; ++i) {
            cells[threadIdx.x % 32 * Each + (i + Each - skipped) % Each] = own.at[i];
        }
    }
    __syncwarp();
    const u32 lead = threadIdx.x % 32 - u32(u64(to)) % 128 / sizeof(Cell);
    const Cell* from = cells + s32(lead);
    char* cell = to + s32(lead) * step;
#pragma unroll
    for (u32 i = 0; i <= 32 * Each; i += 32, cell += 32 * step) {
        if (lead + i < count) {
            *reinterpret_cast<Cell*>(cell) = from[i];
        }
    }
    __syncwarp();
}

/// Writes `Stage::unroll` rows of one integral.
template <class Stage, class Output, class Which>
__forceinline__ void write_rows(const Geometry& p, const Plane& plane, const Band& band,
                                const Rows<Stage, Stage::unroll>& rows, u32 y, u32 strip,
                                typename Output::Sum (&columns)[Stage::channels][Stage::group],
                                typename Output::Sum* left, Which which) {
    using Sum = typename Output::Sum;
    using Cell = typename Output::Cell;
    constexpr int n = Stage::group;
    constexpr int channels = Stage::channels;
    constexpr int together = Output::together;

    Sum totals[Stage::unroll * channels];
#pragma unroll
    for (int channel = 0; channel < channels; ++channel) {
        Sum total = 0;
#pragma unroll
        for (const Sum column : columns[channel]) {
            total += column;
        }
#pragma unroll
        for (int row = 0; row < Stage::unroll; ++row) {
            totals[row * channels + channel] = total = add_lanes(total, which(rows.values[row], channel));
        }
    }
    const auto carried = [&](u32 line) PIXFUSE_INLINE -> Sum& {
        return (left + y)[line % channels * carry_count(p) + line / channels];
    };
    scan_block<Stage, Output>(totals, rows.count * channels, carried, strip == 0, strip + 1 == p.strips);

    const u32 first_x = (strip * blockDim.x + threadIdx.x / 32 * 32) * n;
    const u32 count = ::min(::max(p.width, first_x) - first_x, 32 * n);
    const u32 skipped = Stage::mode == Mode::shifted && rows.skipped < n ? rows.skipped : 0;
    const s64 step = Output::step == 0 ? plane.pixel : Output::step / together * s64(sizeof(Cell));
    char* to = address(plane, {band.item, y + 1, first_x + 1});
#pragma unroll
    for (int row = 0; row < Stage::unroll && row < rows.count; ++row, to += plane.row) {
#pragma unroll
        for (int first = 0; first < channels; first += together) {
            Several<Cell, n * together> cells;
#pragma unroll
            for (int k = 0; k < together; ++k) {
                rows.add(columns[first + k], row, first + k, which);
                Sum sum = totals[row * channels + first + k];
#pragma unroll
                for (int i = 0; i < n; ++i) {
                    cells.at[i * together + k] = Cell(sum += columns[first + k][i]);
                }
            }
            write_line<Stage>(to + first * plane.channel, step, count * together, cells, skipped * together);
        }
    }
}

template <class Stage>
__forceinline__ void write_bands(const typename Stage::Parameters& p) {
    constexpr int n = Stage::group;
    const Band band(p, blockIdx.x, p.bands);
    Stage::fill_tables(p);
    wait_for_earlier_work();
    const typename Stage::Context context(p, band.item);
    typename Stage::template Columns<n> sums;
    Fetch<Stage, Stage::unroll> next;
    if (p.strips != 0 && p.height != 0) {
        next.start(p, band, band.first_row, threadIdx.x * n);
    }
#pragma unroll 1
    for (u32 strip = 0; strip < p.strips; ++strip) {
        const u32 x = (strip * blockDim.x + threadIdx.x) * n;
        const u32 skipped = skipped_lanes<Stage>(p, x);
        sums.each([&](auto integral, auto& columns, auto, int, int before) PIXFUSE_INLINE {
            const auto* above =
                Carries<typename decltype(integral)::Sum>(p, band.item * Stage::channels, before).columns;
#pragma unroll
            for (int i = 0; i < n * Stage::channels; ++i) {
                columns[i / n][i % n] =
                    band.index == 0 || i % n < skipped
                        ? 0
                        : above[i / n * carry_count(p) + u64(band.index - 1) * p.width + x - skipped + i % n];
            }
        });
#pragma unroll 1
        for (u32 y = band.first_row; y < band.end_row; y += Stage::unroll) {
            const auto rows = next.finish(context);
            if (const bool below = y + Stage::unroll < band.end_row; below || strip + 1 < p.strips) {
                next.start(p, band, below ? y + Stage::unroll : band.first_row, below ? x : x + blockDim.x * n);
            }
            sums.each([&](auto integral, auto& columns, auto which, int output, int before) PIXFUSE_INLINE {
                using Output = decltype(integral);
                write_rows<Stage, Output>(p, p.planes[output], band, rows, y, strip, columns,
                                          Carries<typename Output::Sum>(p, band.item * Stage::channels, before).rows,
                                          which);
            });
        }
    }
    sums.each([&](auto integral, auto&, auto, int output, int) PIXFUSE_INLINE {
        using Cell = typename decltype(integral)::Cell;
#pragma unroll 1
        for (u32 channel = 0; channel < Stage::channels; ++channel) {
#pragma unroll 1
            for (u32 y = band.first_row + threadIdx.x; y < band.end_row; y += blockDim.x) {
                sample_at<Cell>(p.planes[output], {band.item, y + 1, 0}, channel) = 0;
            }
#pragma unroll 1
            for (u32 x = band.index * blockDim.x + threadIdx.x; x <= p.width; x += p.bands * blockDim.x) {
                sample_at<Cell>(p.planes[output], {band.item, 0, x}, channel) = 0;
            }
        }
    });
}

}  // namespace pixfuse::gpu
