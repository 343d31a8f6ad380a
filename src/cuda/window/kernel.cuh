#pragma once

// The kernel for a window stage. A block moves through a tile from top to bottom, N rows at a time, where N is at most
// 8. In the vertical pass, each thread filters one input column into shared memory. In the horizontal pass, each thread
// filters a run of N neighbours in one of those rows, which are then a group for the stage's prologue. Planes take
// turns in shared memory, `Config::pass_planes` at a time, and their results wait in registers. `Config` is generated.

#include "cuda/device/neighbourhood_group.cuh"
#include "cuda/device/pixel_load.cuh"
#include "cuda/map_reduce/kernel.cuh"
#include "cuda/window/lines.cuh"
#include "ir/shared/border.hpp"

namespace pixfuse::gpu {

enum class WindowMethod { weighted, exact, pivoted };

template <class Stage, class Input, class Config>
struct WindowParameters {
    static constexpr bool weighted = Config::method == WindowMethod::weighted;

    typename Stage::Parameters stage;
    typename Input::Parameters input;
    WindowGeometry window;
    typename Config::Sample taps[weighted ? tap_count(Config::height) + tap_count(Config::width) : 1];
};

/// One thread's part in filtering the planes from `First` on.
template <class Stage, class Input, class Config, int First = 0, bool Any = (First < Config::planes)>
struct WindowPasses {
    template <class... Arguments>
    __forceinline__ void run(const Arguments&...) {}
};

template <class Stage, class Input, class Config, int First>
struct WindowPasses<Stage, Input, Config, First, true> {
    static constexpr int n = Stage::group;
    static constexpr int count =
        Config::planes - First < Config::pass_planes ? Config::planes - First : Config::pass_planes;

    using Parameters = WindowParameters<Stage, Input, Config>;
    using Sample = typename Config::Sample;
    using Sums = If<Config::method == WindowMethod::exact, ExactSums<Sample, Config::has_deviation>,
                    PivotedSums<Sample, Config::has_deviation>>;
    using Cell = Several<If<Parameters::weighted, Sample, Sums>, count>;

    /// For a box filter: the sums that the column's next run of windows shares with this one.
    Cell held;
    WindowPasses<Stage, Input, Config, First + count> later;

    /// `step` counts the runs from the top of the band, and `read(j)` gives every plane at row j of this run. `place`
    /// is the thread's run (x) and row (y) in the horizontal pass.
    template <class Read, class Results>
    __forceinline__ void run(const Parameters& p, u32 step, Read read, bool reads, uint2 place, bool writes,
                             Results& results) {
        extern __shared__ uint4 dynamic_memory[];
        Cell* const cells = reinterpret_cast<Cell*>(
            dynamic_memory + (Config::width != 0 ? Stage::threads : blockDim.x) / 16 * Stage::staged_bytes);
        // A spare cell follows each run's. It keeps a warp's threads in different banks, and holds the run's total.
        const u32 pitch = (Config::width != 0 ? Stage::threads : blockDim.x) / n * (n + 1);
        Cell out[n];
        if (reads) {
            const auto own_planes = [&](int j) PIXFUSE_INLINE {
                const auto all = read(j);
                Several<Sample, count> own;
                repeat<count>([&](int plane) PIXFUSE_INLINE { own.at[plane] = all.at[First + plane]; });
                return own;
            };
            vertical(p, step, own_planes, out);
            repeat<n>([&](int i) PIXFUSE_INLINE { cells[i * pitch + threadIdx.x + threadIdx.x / n] = out[i]; });
        }
        __syncthreads();
        Cell* const line = cells + place.y * pitch + place.x * (n + 1);
        const auto get = [&](u32 j) PIXFUSE_INLINE { return line[j + j / n]; };
        if constexpr (!Parameters::weighted && Config::width == 0) {
            Cell total = get(0);
            add_cells<n>(total, 1, n, p.window.height, get);
            line[n] = total;
            __syncthreads();
        }
        if (writes) {
            horizontal(p, line, get, out);
            repeat<n * count>([&](int i) PIXFUSE_INLINE {
                auto& parts = results.at[i / count][First + i % count];
                if constexpr (Parameters::weighted) {
                    parts[0] = out[i / count].at[i % count];
                } else {
                    out[i / count].at[i % count].finish(p.window, parts);
                }
            });
        }
        __syncthreads();
        later.run(p, step, read, reads, place, writes, results);
    }

    template <class Get>
    __forceinline__ void vertical(const Parameters& p, u32 step, Get get, Cell (&out)[n]) {
        const int side = Config::height != 0 ? Config::height : p.window.height;
        if constexpr (Parameters::weighted) {
            weigh<Config::height, Config::by_differences>(side, p.taps, get, out);
        } else if constexpr (Config::method == WindowMethod::exact) {
            slide(side, step, get, out);
        } else {
            const auto start = [&](int j) PIXFUSE_INLINE {
                const auto samples = get(j);
                Cell sums;
                repeat<count>([&](int plane) PIXFUSE_INLINE { sums.at[plane] = Sums::of(samples.at[plane]); });
                return sums;
            };
            if constexpr (Config::height != 0) {
                sum_short_windows<Config::height>(1, get, start, out);
            } else {
                // Several runs share a pivot, and `held` sums the rows from the pivot on. Those above it are added
                // afresh.
                const int phase = step % p.window.pivot_runs;
                const int pivot = (p.window.pivot_runs - phase) * n - 1;
                if (phase == 0) {
                    held = start(pivot);
                    add_cells<16>(held, pivot + 1, side - n, 1, get);
                }
                repeat<n>([&](int i) PIXFUSE_INLINE { add_cell(held, get(side - n + i)); });
                out[n - 1] = held;
                add_cells<2 * n>(out[n - 1], n - 1, pivot, 1, get);
                add_ends<n>(side, 1, get, out);
            }
        }
    }

    template <class Get>
    __forceinline__ void slide(int side, u32 step, Get get, Cell (&out)[n]) {
        if (step == 0) {
            held = {};
            add_cells<16>(held, 0, side - 1, 1, get);
        }
        repeat<n>([&](int i) PIXFUSE_INLINE {
            add_cell(held, get(i + side - 1));
            out[i] = held;
            const auto samples = get(i);
            repeat<count>([&](int plane) PIXFUSE_INLINE { held.at[plane].remove(samples.at[plane]); });
        });
    }

    template <class Get>
    static __forceinline__ void horizontal(const Parameters& p, const Cell* line, Get get, Cell (&out)[n]) {
        const int side = Config::width != 0 ? Config::width : p.window.width;
        const int area = p.window.height;
        if constexpr (Parameters::weighted) {
            weigh<Config::width, Config::by_differences>(side, p.taps + tap_count(Config::height), get, out);
        } else if constexpr (Config::width != 0) {
            sum_short_windows<Config::width>(area, get, get, out);
        } else {
            out[n - 1] = get(n - 1);
            add_cells<4>(out[n - 1], 1, side / n, n * area,
                         [&](int run) PIXFUSE_INLINE { return line[run * (n + 1) + n]; });
            add_cells<1>(out[n - 1], side / n * n, side, area, get);
            add_ends<n>(side, area, get, out);
        }
    }
};

template <class Stage, class Input, class Config>
__forceinline__ void window_kernel(const WindowParameters<Stage, Input, Config>& p) {
    constexpr int n = Stage::group;
    // NVRTC 12.0 does not see that the lambda below reads it.
    [[maybe_unused]] __shared__ __align__(16) u32 input_rows[max_input_rows];
    const WindowGeometry& window = p.window;
    const u32 item = blockIdx.x / p.stage.blocks;
    const u32 block = blockIdx.x - item * p.stage.blocks;
    const uint2 place{threadIdx.x % (blockDim.x / n), threadIdx.x / (blockDim.x / n)};
    wait_for_earlier_work();
    Input::fill_tables(p.input);
    Stage::fill_tables(p.stage);
    const typename Input::Context input(p.input, item);
    const typename Stage::Context context(p.stage, item);
    typename Stage::Accumulators accumulators;
#pragma unroll 1
    for (u32 tile = block; tile < window.tiles; tile += p.stage.blocks) {
        const u32 top = tile / window.strips * window.band_rows;
        const u32 left = tile % window.strips * window.strip_columns;
        const u32 rows = ::min(window.band_rows, p.stage.height - top);
        const u32 columns = ::min(window.strip_columns, p.stage.width - left);
        const u32 steps = (rows + n - 1) / n;
#pragma unroll 1
        for (u32 j = threadIdx.x; j < steps * n + window.height - 1; j += blockDim.x) {
            input_rows[j] = ir::reflect(s64(top + j) - window.top, p.input.height);
        }
        __syncthreads();
        const bool reads = threadIdx.x < columns + window.width - 1;
        const u32 column = reads ? ir::reflect(s64(left + threadIdx.x) - window.left, p.input.width) : 0;
        WindowPasses<Stage, Input, Config> passes;
#pragma unroll 1
        for (u32 step = 0; step < steps; ++step) {
            const auto read = [&](int j) PIXFUSE_INLINE {
                Group<Input, PixelLoads> pixel;
                pixel.fetch(p.input, {item, (input_rows + step * n)[j], column});
                return Config::planes_of(pixel.compute(input));
            };
            const Position at{item, top + step * n + place.y, left + place.x * n};
            const bool writes = place.x * n < columns && at.y < p.stage.height;
            typename NeighbourhoodGroup<Stage, Config, n, Stage::mode>::Results results;
            passes.run(p, step, read, reads, place, writes, results);
            if (writes) {
                visit_group<Stage, Config>(context, at, results, accumulators);
            }
        }
    }
    finish_item<Stage>(context, share_of_blocks(item, 0, p.stage.height, block, p.stage.blocks), item,
                       accumulators.totals());
}

}  // namespace pixfuse::gpu
