#pragma once

// The kernel for the totals of each column. A block takes a narrow strip of columns, and its threads form layers that
// take different rows. So few blocks share a strip, and little passes through scratch.

#include "cuda/device/combine.cuh"
#include "cuda/device/traversal.cuh"

namespace pixfuse::gpu {

template <class Stage>
__forceinline__ void columns_kernel(const typename Stage::Parameters& p) {
    using Totals = typename Stage::Totals;
    constexpr int n = Stage::group;
    const u32 strip_id = blockIdx.x / p.blocks;
    const u32 block = blockIdx.x - strip_id * p.blocks;
    const u32 item = strip_id / p.strips;
    const u32 lanes = 1 << p.lane_bits;
    const u32 depth = Stage::threads >> p.lane_bits;
    const u32 lane = threadIdx.x & (lanes - 1);
    const u32 layer = threadIdx.x >> p.lane_bits;
    const u32 first_x = (strip_id - item * p.strips) * lanes * n;
    // A row's last group overlaps the one before it, which owns its first `skipped` columns.
    const auto skipped = [&](u32 x) { return ::max(x + n, p.width) - p.width; };
    const u32 x = first_x + lane * n;
    Stage::fill_tables(p);
    wait_for_earlier_work();

    const typename Stage::Context context(p, item);
    typename Stage::Accumulators accumulators[n];
    // A column's pixels from several rows are one group for its accumulators. The bottom row comes first, so that rows
    // past the image, which read a valid row again, can be skipped.
    constexpr u32 rows = Stage::unroll;
    const u32 step = p.blocks * depth;
#pragma unroll 1
    for (u32 y = x < p.width ? block * depth + layer : p.height; y < p.height; y += rows * step) {
        Group<Stage, DirectLoads<n, Stage::mode>> groups[rows];
        u32 past = 0;
#pragma unroll
        for (u32 row = 0; row < rows; ++row) {
            const bool inside = y + row * step < p.height;
            past += !inside;
            groups[rows - 1 - row].fetch(p, {item, inside ? y + row * step : y, x - skipped(x)});
        }
        typename Stage::template Values<n> values[rows];
#pragma unroll
        for (u32 row = 0; row < rows; ++row) {
            values[row] = groups[row].compute(context);
        }
#pragma unroll
        for (int i = 0; i < n; ++i) {
            accumulators[i].template add<true>(Stage::column(values, i), {}, past);
        }
    }

    // Cell i of a layer is column i of the strip. A tree reduction halves the layers until one is left.
    Totals* cells = shared_totals<Totals, Stage::threads * n>();
    const u32 columns = lanes * n;
    Totals* partials = reinterpret_cast<Totals*>(p.scratch) + u64(strip_id) * p.blocks * columns;
#pragma unroll
    for (int i = 0; i < n; ++i) {
        cells[threadIdx.x * n + i] = accumulators[i].totals();
    }
#pragma unroll 1
    for (bool complete = p.blocks == 1;; complete = true) {
        __syncthreads();
#pragma unroll 1
        for (u32 half = Stage::threads * n / 2; half >= columns; half /= 2) {
            for (u32 i = threadIdx.x; i < half; i += Stage::threads) {
                merge_totals(cells[i], cells[i + half]);
            }
            __syncthreads();
        }
        if (complete) {
            break;
        }
        for (u32 i = threadIdx.x; i < columns; i += Stage::threads) {
            partials[block * columns + i] = cells[i];
        }
        if (!is_last_block(p.tickets + strip_id, p.blocks)) {
            return;
        }
        Totals merged[n];
#pragma unroll 1
        for (u32 first = threadIdx.x; first < p.blocks * columns; first += Stage::threads * n) {
#pragma unroll
            for (int i = 0; i < n; ++i) {
                if (first + i * Stage::threads < p.blocks * columns) {
                    merge_totals(merged[i], partials[first + i * Stage::threads]);
                }
            }
        }
#pragma unroll
        for (int i = 0; i < n; ++i) {
            cells[threadIdx.x + i * Stage::threads] = merged[i];
        }
    }
#pragma unroll 1
    for (u32 i = threadIdx.x; i < columns; i += Stage::threads) {
        const u32 back = skipped(first_x + i / n * n);
        if (i % n >= back) {
            Stage::finalize(p, cells[i], {item, 0, first_x + i - back});
        }
    }
}

}  // namespace pixfuse::gpu
