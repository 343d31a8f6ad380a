#pragma once

// The first two of an integral's three kernels. The image is cut into bands of rows. `sum_bands` totals each column of
// each band, and `scan_bands` takes the vertical prefix sums of those, so that kernel.cuh can write each band on its
// own.

#include "cuda/device/traversal.cuh"

namespace pixfuse::gpu {

/// An integral of dtype `Out`, over values of type `T`. Its pixels are `PixelStep` cells apart, if that is not 0, and
/// `Together` of its channels are contiguous. `Index` gives each integral its own shared memory.
template <class T, class Out, int PixelStep, int Together, int Index>
struct Integral {
    using Cell = Out;
    static constexpr int step = PixelStep;
    static constexpr int together = Together;
    using Sum = If<is_float<Out>, If<!is_float<T> && sizeof(T) <= 2, s64, f64>, Bits<Out>>;
};

/// One band of one image.
struct Band {
    u32 item, index, first_row, end_row;

    __forceinline__ Band(const Geometry& p, u32 id, u32 bands)
        : item(id / bands),
          index(id % bands),
          first_row(index * p.band_rows),
          end_row(::min(first_row + p.band_rows, p.height)) {}
};

/// An integral's part of scratch, for one channel of one image. Those of the image's other channels follow it.
template <class Sum>
struct Carries {
    Sum* columns;
    Sum* rows;

    /// `before` is the size of one sum of each earlier integral, added up.
    __forceinline__ Carries(const Geometry& p, u32 plane, int before) {
        columns = reinterpret_cast<Sum*>(p.scratch + before * carry_count(p) * p.items) + plane * carry_count(p);
        rows = columns + u64(p.bands - 1) * p.width;
    }
};

/// A row's last group overlaps the one before it, which owns this many of its first lanes.
template <class Stage>
__forceinline__ u32 skipped_lanes(const Geometry& p, u32 x) {
    return ::max(x + Stage::group, p.width) - p.width;
}

/// The values of some rows of a thread's columns; zeros past the band or the row.
template <class Stage, int Count>
struct Rows {
    typename Stage::template Addends<Stage::group> values[Count];
    u32 count;
    u32 skipped;

    /// Adds one row to the sums of the columns.
    template <class Sum, class Which>
    __forceinline__ void add(Sum (&columns)[Stage::group], int row, int channel, Which which) const {
#pragma unroll
        for (int i = 0; i < Stage::group; ++i) {
            columns[i] += Sum(which(values[row], channel)[i]);
        }
    }
};

/// Rows whose loads are in flight.
template <class Stage, int Count>
struct Fetch {
    Group<Stage, DirectLoads<Stage::group, Stage::mode>> groups[Count];
    u32 count;
    u32 skipped;

    __forceinline__ void start(const typename Stage::Parameters& p, const Band& band, u32 y, u32 x) {
        count = ::min(band.end_row - y, u32(Count));
        skipped = skipped_lanes<Stage>(p, x);
#pragma unroll
        for (u32 row = 0; row < Count; ++row) {
            if (row < count) {
                groups[row].fetch(p, {band.item, y + row, x - skipped});
            }
        }
    }

    __forceinline__ Rows<Stage, Count> finish(const typename Stage::Context& context) {
        Rows<Stage, Count> rows{{}, count, skipped};
#pragma unroll
        for (int row = 0; row < Count; ++row) {
            if (row < count) {
                rows.values[row] = Stage::addends(groups[row].compute(context));
            }
            if constexpr (Stage::mode == Mode::shifted) {
                rows.values[row].each([&](auto& lanes) PIXFUSE_INLINE { lanes = without_first(lanes, skipped); });
            }
        }
        return rows;
    }
};

template <class Stage>
__forceinline__ void sum_bands(const typename Stage::Parameters& p) {
    constexpr int n = Stage::group;
    constexpr int batch = 2 * Stage::unroll;
    const Band band(p, blockIdx.x / p.strips, p.bands - 1);
    const u32 x = (blockIdx.x % p.strips * blockDim.x + threadIdx.x) * n;
    Stage::fill_tables(p);
    wait_for_earlier_work();
    const typename Stage::Context context(p, band.item);
    typename Stage::template Columns<n> sums{};
#pragma unroll 1
    for (u32 y = band.first_row; y < band.end_row; y += batch) {
        Fetch<Stage, batch> fetch;
        fetch.start(p, band, y, x);
        const auto rows = fetch.finish(context);
        sums.each([&](auto, auto& columns, auto which, int, int) PIXFUSE_INLINE {
#pragma unroll
            for (int i = 0; i < batch * Stage::channels; ++i) {
                rows.add(columns[i / batch], i % batch, i / batch, which);
            }
        });
    }
    const u32 skipped = skipped_lanes<Stage>(p, x);
    sums.each([&](auto integral, auto& columns, auto, int, int before) PIXFUSE_INLINE {
        auto* to = Carries<typename decltype(integral)::Sum>(p, band.item * Stage::channels, before).columns +
                   u64(band.index) * p.width;
#pragma unroll
        for (int i = 0; i < n * Stage::channels; ++i) {
            if (i % n >= skipped) {
                to[i / n * carry_count(p) + (x - skipped + i % n)] = columns[i / n][i % n];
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
    const u32 run = (p.bands - 1 + blockDim.x / 32 - 1) / (blockDim.x / 32);
    const u32 end = x < p.width ? ::min((warp + 1) * run, p.bands - 1) : 0;
    wait_for_earlier_work();
    typename Stage::template Columns<1>().each([&](auto integral, auto&, auto, int, int before) PIXFUSE_INLINE {
        using Sum = typename decltype(integral)::Sum;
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

}  // namespace pixfuse::gpu
