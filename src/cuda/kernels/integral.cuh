#pragma once

// The three kernels for integrals. The image is cut into bands of rows: `sum_bands` totals each column of each band,
// `scan_bands` adds those down the image, and `write_bands` then has all it needs to write each band on its own.

#include "cuda/kernels/walk.cuh"

namespace pixfuse::gpu {

/// A table of dtype `Out`, of values of type `T`. The index gives each table shared memory of its own.
template <class T, class Out, int Index>
struct Table {
    using Cell = Out;
    using Sum = If<is_float<Out>, If<!is_float<T> && sizeof(T) <= 2, s64, f64>, Bits<Out>>;
};

/// One band of one channel of one image.
struct Band {
    u32 plane, item, channel, index, first_row, end_row;

    __forceinline__ Band(const Geometry& p, u32 channels, u32 id, u32 bands)
        : plane(id / channels / bands * channels + id % channels),
          item(plane / channels),
          channel(id % channels),
          index(id / channels % bands),
          first_row(index * p.band_rows),
          end_row(::min(first_row + p.band_rows, p.height)) {}
};

/// A table's part of scratch, for one channel of one image.
template <class Sum>
struct Carries {
    Sum* columns;
    Sum* rows;

    /// `before` is the bytes of the sums of all earlier tables.
    __forceinline__ Carries(const Geometry& p, u32 plane, int before) {
        columns = reinterpret_cast<Sum*>(p.scratch + before * carry_count(p) * p.items) + plane * carry_count(p);
        rows = columns + u64(p.bands - 1) * p.width;
    }
};

template <class T, int N>
__forceinline__ Lanes<T, N> without_first(const Lanes<T, N>& lanes, u32 count) {
    return Lanes<T, N>::from([&](int i) PIXFUSE_INLINE { return piece_of(i < count ? T(0) : lanes[i]); });
}

/// The values of `Stage::unroll` rows of a thread's columns. A group that passes the end of its row is read from
/// further back, so `skipped` of its lanes belong to the thread before.
template <class Stage>
struct Rows {
    static constexpr int n = Stage::group;
    typename Stage::template Picked<n> values[Stage::unroll];
    u32 count;
    u32 skipped;

    __forceinline__ Rows(const typename Stage::Context& context, const Band& band, u32 y, u32 x) : count(::min(band.end_row - y, u32(Stage::unroll))), skipped(::max(x + n, context.p.width) - context.p.width) {
        Group<Stage, Direct<n, Stage::mode>> groups[Stage::unroll];
#pragma unroll
        for (u32 row = 0; row < Stage::unroll; ++row) {
            groups[row].fetch(context.p, {band.item, y + ::min(row, count - 1), x - skipped});
        }
#pragma unroll
        for (int row = 0; row < Stage::unroll; ++row) {
            values[row] = Stage::pick(groups[row].compute(context), band.channel);
            if (row >= count) {
                values[row] = {};
            } else if (Stage::mode == Mode::shifted && skipped != 0) {
                values[row].each([&](auto& lanes) PIXFUSE_INLINE { lanes = without_first(lanes, skipped); });
            }
        }
    }

    /// Adds one row to the sums of the columns.
    template <class Sum, class Which>
    __forceinline__ void add(Sum (&columns)[n], int row, Which which) const {
#pragma unroll
        for (int i = 0; i < n; ++i) {
            columns[i] += Sum(which(values[row])[i]);
        }
    }
};

template <class Stage>
__forceinline__ void sum_bands(const typename Stage::Parameters& p) {
    constexpr int n = Stage::group;
    const Band band(p, Stage::channels, blockIdx.x / p.strips, p.bands - 1);
    const u32 x = (blockIdx.x % p.strips * blockDim.x + threadIdx.x) * n;
    Stage::fill_tables(p);
    wait_for_earlier_work();
    const typename Stage::Context context(p, band.item);
    typename Stage::template Columns<n> sums{};
#pragma unroll 1
    for (u32 y = band.first_row; y < band.end_row; y += Stage::unroll) {
        const Rows<Stage> rows(context, band, y, x);
        sums.each([&](auto, auto& columns, auto which, int, int) PIXFUSE_INLINE {
#pragma unroll
            for (int row = 0; row < Stage::unroll; ++row) {
                rows.add(columns, row, which);
            }
        });
    }
    const u32 skipped = ::max(x + n, p.width) - p.width;
    sums.each([&](auto table, auto& columns, auto, int, int before) PIXFUSE_INLINE {
        auto* to = Carries<typename decltype(table)::Sum>(p, band.plane, before).columns + u64(band.index) * p.width;
#pragma unroll
        for (int i = 0; i < n; ++i) {
            if (i >= skipped) {
                to[x - skipped + i] = columns[i];
            }
        }
    });
}

/// A block takes 32 columns, and each of its warps a run of bands.
template <class Stage>
__forceinline__ void scan_bands(const typename Stage::Parameters& p) {
    const u32 strips = (p.width + 31) / 32;
    const u32 x = blockIdx.x % strips * 32 + threadIdx.x % 32;
    const u32 warp = threadIdx.x / 32;
    const u32 run = (p.bands - 1 + Stage::threads / 32 - 1) / (Stage::threads / 32);
    const u32 end = x < p.width ? ::min((warp + 1) * run, p.bands - 1) : 0;
    wait_for_earlier_work();
    typename Stage::template Columns<1>().each([&](auto table, auto&, auto, int, int before) PIXFUSE_INLINE {
        using Sum = typename decltype(table)::Sum;
        __shared__ Sum runs[Stage::threads];
        Sum* column = Carries<Sum>(p, blockIdx.x / strips, before).columns + x;
        Sum sum = 0;
#pragma unroll 8
        for (u32 band = warp * run; band < end; ++band) {
            sum += column[u64(band) * p.width];
        }
        runs[threadIdx.x] = sum;
        __syncthreads();
        sum = 0;
        for (u32 above = threadIdx.x % 32; above < warp * 32; above += 32) {
            sum += runs[above];
        }
#pragma unroll 1
        for (u32 first = warp * run; first < end; first += 8) {
            Sum parts[8];
#pragma unroll
            for (u32 i = 0; i < 8; ++i) {
                parts[i] = column[u64(::min(first + i, end - 1)) * p.width];
            }
#pragma unroll
            for (u32 i = 0; i < 8 && first + i < end; ++i) {
                column[u64(first + i) * p.width] = sum += parts[i];
            }
        }
    });
}

/// The sum over this lane and those before it.
template <class Sum>
__forceinline__ Sum scan_warp(Sum value) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const Sum before = __shfl_up_sync(0xffffffff, value, distance);
        value += threadIdx.x % 32 >= distance ? before : Sum(0);
    }
    return value;
}

template <class Sum>
__forceinline__ Sum from_lane_before(Sum value) {
    const Sum before = __shfl_up_sync(0xffffffff, value, 1);
    return threadIdx.x % 32 == 0 ? Sum(0) : before;
}

/// Turns each row's total of this thread into that of all columns left of it, and carries on `left` past the block.
template <class Stage, class Kind, class Sum>
__forceinline__ void scan_block(Sum (&totals)[Stage::unroll], u32 rows, Sum* left, bool first, bool last) {
    __shared__ Sum warps[Stage::unroll][32];
    const u32 lane = threadIdx.x % 32;
    const u32 warp = threadIdx.x / 32;
#pragma unroll
    for (int row = 0; row < Stage::unroll; ++row) {
        const Sum through = scan_warp(totals[row]);
        totals[row] = from_lane_before(through);
        if (lane == 31) {
            warps[row][warp] = through;
        }
    }
    __syncthreads();
#pragma unroll 1
    for (u32 row = warp; row < rows; row += blockDim.x / 32) {
        const Sum carried = first ? Sum(0) : left[row];
        const Sum through = scan_warp(lane < blockDim.x / 32 ? warps[row][lane] : Sum(0));
        warps[row][lane] = carried + from_lane_before(through);
        __syncwarp();
        if (lane == 31 && !last) {
            left[row] = carried + through;
        }
    }
    __syncthreads();
#pragma unroll
    for (int row = 0; row < Stage::unroll; ++row) {
        totals[row] += warps[row][warp];
    }
    __syncwarp();
}

/// Writes rows of one table. A warp passes its cells through shared memory, so that each store starts a line of neighbouring
/// cells however the table is aligned.
template <class Stage, class Kind, class Which>
__forceinline__ void write_rows(const Geometry& p, const Plane& plane, const Band& band, const Rows<Stage>& rows, u32 y,
                                u32 strip, typename Kind::Sum (&columns)[Stage::group], typename Kind::Sum* left,
                                Which which) {
    using Sum = typename Kind::Sum;
    using Cell = typename Kind::Cell;
    constexpr int n = Stage::group;
    

    Sum ahead[n];
    Sum totals[Stage::unroll] = {};
#pragma unroll
    for (int i = 0; i < n; ++i) {
        ahead[i] = columns[i];
    }
#pragma unroll
    for (int row = 0; row < Stage::unroll; ++row) {
        rows.add(ahead, row, which);
#pragma unroll
        for (int i = 0; i < n; ++i) {
            totals[row] += ahead[i];
        }
    }
    scan_block<Stage, Kind>(totals, rows.count, left + y, strip == 0, strip + 1 == p.strips);

    // A thread's cells are followed by a gap, so that wide writes to them meet no bank conflict.
    constexpr u32 gap = sizeof(Lanes<Cell, n>) > 16 ? 16 / sizeof(Cell) : 0;
    __shared__ __align__(16) Cell cells[Stage::threads][n + gap];
    const u32 warp_start = threadIdx.x / 32 * 32;
    const u32 first_x = (strip * blockDim.x + warp_start) * n;
    const u32 count = ::min(::max(p.width, first_x) - first_x, 32 * n);
    char* to = address(plane, {band.item, y + 1, first_x + 1}, band.channel);
    // The thread whose group moved back has its cells after those that it skipped.
    const u32 own = Stage::mode == Mode::shifted && rows.skipped < n ? rows.skipped : 0;
#pragma unroll
    for (int row = 0; row < Stage::unroll && row < rows.count; ++row, to += plane.row) {
        rows.add(columns, row, which);
        Sum sum = totals[row];
        const auto next = Lanes<Cell, n>::from([&](int i) PIXFUSE_INLINE { return Cell(sum += columns[i]); });
        if (own == 0) {
            reinterpret_cast<Lanes<Cell, n>&>(cells[threadIdx.x]) = next;
        } else {
#pragma unroll
            for (u32 i = 1; i < n; ++i) {
                cells[threadIdx.x][(i - own) % n] = next[i];
            }
        }
        __syncwarp();
        const u32 lead = threadIdx.x % 32 - u32(u64(to)) % 128 / sizeof(Cell);
        const Cell* from = cells[s32(warp_start) + (s32(lead) & -n) / n] + lead % n;
        char* cell = to + s32(lead) * plane.pixel;
#pragma unroll
        for (u32 i = 0; i <= 32 * n; i += 32, cell += 32 * plane.pixel) {
            if (lead + i < count) {
                *reinterpret_cast<Cell*>(cell) = from[i / n * (n + gap)];
            }
        }
        __syncwarp();
    }
}

template <class Stage>
__forceinline__ void write_bands(const typename Stage::Parameters& p) {
    constexpr int n = Stage::group;
    const Band band(p, Stage::channels, blockIdx.x, p.bands);
    Stage::fill_tables(p);
    wait_for_earlier_work();
    const typename Stage::Context context(p, band.item);
    typename Stage::template Columns<n> sums;
#pragma unroll 1
    for (u32 strip = 0; strip < p.strips; ++strip) {
        const u32 x = (strip * blockDim.x + threadIdx.x) * n;
        const u32 skipped = ::max(x + n, p.width) - p.width;
        sums.each([&](auto table, auto& columns, auto, int, int before) PIXFUSE_INLINE {
            const auto* above = Carries<typename decltype(table)::Sum>(p, band.plane, before).columns;
#pragma unroll
            for (int i = 0; i < n; ++i) {
                columns[i] =
                    band.index == 0 || i < skipped ? 0 : above[u64(band.index - 1) * p.width + x - skipped + i];
            }
        });
#pragma unroll 1
        for (u32 y = band.first_row; y < band.end_row; y += Stage::unroll) {
            const Rows<Stage> rows(context, band, y, x);
sums.each([&](auto table, auto& columns, auto which, int output, int before) PIXFUSE_INLINE {
                using Kind = decltype(table);
                write_rows<Stage, Kind>(p, p.planes[output], band, rows, y, strip, columns,
                                        Carries<typename Kind::Sum>(p, band.plane, before).rows, which);
            });
        }
    }
    sums.each([&](auto table, auto&, auto, int output, int) PIXFUSE_INLINE {
        using Cell = typename decltype(table)::Cell;
#pragma unroll 1
        for (u32 y = band.first_row + threadIdx.x; y < band.end_row; y += blockDim.x) {
            sample_at<Cell>(p.planes[output], {band.item, y + 1, 0}, band.channel) = 0;
        }
#pragma unroll 1
        for (u32 x = band.index * blockDim.x + threadIdx.x; x <= p.width; x += p.bands * blockDim.x) {
            sample_at<Cell>(p.planes[output], {band.item, 0, x}, band.channel) = 0;
        }
    });
}

}  // namespace pixfuse::gpu
