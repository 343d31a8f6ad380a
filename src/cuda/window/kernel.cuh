#pragma once

// The kernel for a stage with a window core. A block goes down a tile, N rows at a time. Each thread filters one source
// column into shared memory; then each takes N neighbours along one of those rows, which are a group for the stage's
// own prologue. Planes take turns in shared memory, `Core::pass_planes` at a time, and their results wait in registers.

#include "cuda/device/pixel_load.cuh"
#include "cuda/map_reduce/kernel.cuh"
#include "cuda/window/lines.cuh"
#include "ir/shared/border.hpp"

namespace pixfuse::gpu {

enum class WindowMethod { weighted, exact, pivoted };

template <class Stage, class Source, class Core>
struct WindowParameters {
    static constexpr bool weighted = Core::method == WindowMethod::weighted;

    typename Stage::Parameters stage;
    typename Source::Parameters source;
    WindowGeometry window;
    typename Core::Sample taps[weighted ? tap_count(Core::height) + tap_count(Core::width) : 1];
};

/// A pixel's or a group's own loads, and the core's results there.
template <class Stage, class Core, int N, Mode M>
struct WindowGroup : Group<Stage, Direct<N, M>> {
    struct Results {
        typename Core::Result at[N][Core::planes][2];

        __forceinline__ auto get(int i, int plane, int part) const { return at[i][plane][part]; }
    } core;

    template <class Accumulators>
    __forceinline__ void visit(const typename Stage::Context& context, Position at, Accumulators& accumulators) {
        this->fetch(context.p, at);
        this->each([](auto& load, int) PIXFUSE_INLINE { load.settle(); });
        const auto values = Stage::template prologue<N>(context, *this);
        Stage::template stores<M>(context.p, values, at);
        accumulators.template add<false>(values, {s64(at.y) * context.p.width + at.x});
    }
};

/// One thread's part in filtering the planes from `First` on.
template <class Stage, class Source, class Core, int First = 0, bool Any = (First < Core::planes)>
struct WindowPasses {
    template <class... Arguments>
    __forceinline__ void run(const Arguments&...) {}
};

template <class Stage, class Source, class Core, int First>
struct WindowPasses<Stage, Source, Core, First, true> {
    static constexpr int n = Stage::group;
    static constexpr int count = Core::planes - First < Core::pass_planes ? Core::planes - First : Core::pass_planes;

    using Parameters = WindowParameters<Stage, Source, Core>;
    using Sample = typename Core::Sample;
    using Sums = If<Core::method == WindowMethod::exact, ExactSums<Sample, Core::has_deviation>,
                    PivotedSums<Sample, Core::has_deviation>>;
    using Cell = Several<If<Parameters::weighted, Sample, Sums>, count>;

    /// Of a box: what the windows of the column's next run have in common with this one's.
    Cell held;
    WindowPasses<Stage, Source, Core, First + count> later;

    /// `step` counts the runs down the band, `read(j)` gives every plane at row j of this one, and `place` is the
    /// thread's row and run in the second half.
    template <class Read, class Results>
    __forceinline__ void run(const Parameters& p, u32 step, Read read, bool reads, uint2 place, bool writes,
                             Results& results) {
        extern __shared__ uint4 dynamic_memory[];
        Cell* const cells = reinterpret_cast<Cell*>(dynamic_memory + (Core::width != 0 ? Stage::threads : blockDim.x) /
                                                                         16 * Stage::staged_bytes);
        // A spare cell follows each run's. It keeps a warp's threads in different banks, and holds the run's total.
        const u32 pitch = (Core::width != 0 ? Stage::threads : blockDim.x) / n * (n + 1);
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
        if constexpr (!Parameters::weighted && Core::width == 0) {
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
        const int side = Core::height != 0 ? Core::height : p.window.height;
        if constexpr (Parameters::weighted) {
            weigh<Core::height, Core::by_differences>(side, p.taps, get, out);
        } else if constexpr (Core::method == WindowMethod::exact) {
            slide(side, step, get, out);
        } else {
            const auto start = [&](int j) PIXFUSE_INLINE {
                const auto samples = get(j);
                Cell sums;
                repeat<count>([&](int plane) PIXFUSE_INLINE { sums.at[plane] = Sums::of(samples.at[plane]); });
                return sums;
            };
            if constexpr (Core::height != 0) {
                sum_short_windows<Core::height>(1, get, start, out);
            } else {
                // Several runs share a pivot, and `held` is the rows from it down. Those above it are added afresh.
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
        const int side = Core::width != 0 ? Core::width : p.window.width;
        const int area = p.window.height;
        if constexpr (Parameters::weighted) {
            weigh<Core::width, Core::by_differences>(side, p.taps + tap_count(Core::height), get, out);
        } else if constexpr (Core::width != 0) {
            sum_short_windows<Core::width>(area, get, get, out);
        } else {
            out[n - 1] = get(n - 1);
            add_cells<4>(out[n - 1], 1, side / n, n * area,
                         [&](int run) PIXFUSE_INLINE { return line[run * (n + 1) + n]; });
            add_cells<1>(out[n - 1], side / n * n, side, area, get);
            add_ends<n>(side, area, get, out);
        }
    }
};

/// The last pixels of a row, which are less than a group.
template <class Stage, class Core, class Results, class Accumulators>
__forceinline__ void visit_row_end(const typename Stage::Context& context, Position at, Results results,
                                   Accumulators& accumulators) {
#pragma unroll 1
    for (; at.x < context.p.width; ++at.x) {
        WindowGroup<Stage, Core, 1, Mode::samples> pixel;
        // The results move up a place each time, because registers cannot be indexed.
        repeat<Stage::group * Core::planes * 2>([&](int index) PIXFUSE_INLINE {
            const int i = index / 2 / Core::planes;
            (i == 0 ? pixel.core.at[0] : results.at[i - 1])[index / 2 % Core::planes][index % 2] =
                results.at[i][index / 2 % Core::planes][index % 2];
        });
        pixel.visit(context, at, accumulators);
    }
}

template <class Stage, class Source, class Core>
__forceinline__ void sweep_windows(const WindowParameters<Stage, Source, Core>& p) {
    constexpr int n = Stage::group;
    __shared__ __align__(16) u32 source_rows[max_source_rows];
    const WindowGeometry& window = p.window;
    const u32 item = blockIdx.x / p.stage.blocks;
    const u32 block = blockIdx.x - item * p.stage.blocks;
    const uint2 place{threadIdx.x % (blockDim.x / n), threadIdx.x / (blockDim.x / n)};
    wait_for_earlier_work();
    Source::fill_tables(p.source);
    Stage::fill_tables(p.stage);
    const typename Source::Context source(p.source, item);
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
            source_rows[j] = ir::reflect(s64(top + j) - window.top, p.source.height);
        }
        __syncthreads();
        const bool reads = threadIdx.x < columns + window.width - 1;
        const u32 column = reads ? ir::reflect(s64(left + threadIdx.x) - window.left, p.source.width) : 0;
        WindowPasses<Stage, Source, Core> passes;
#pragma unroll 1
        for (u32 step = 0; step < steps; ++step) {
            const auto read = [&](int j) PIXFUSE_INLINE {
                Group<Source, OnePixel> pixel;
                pixel.fetch(p.source, {item, (source_rows + step * n)[j], column});
                return Core::planes_of(pixel.compute(source));
            };
            const Position at{item, top + step * n + place.y, left + place.x * n};
            const bool writes = place.x * n < columns && at.y < p.stage.height;
            WindowGroup<Stage, Core, n, Stage::mode> group;
            passes.run(p, step, read, reads, place, writes, group.core);
            if (writes && at.x + n <= p.stage.width) {
                group.visit(context, at, accumulators);
            } else if (n > 1 && writes) {
                visit_row_end<Stage, Core>(context, at, group.core, accumulators);
            }
        }
    }
    finish_item<Stage>(context, share_of_blocks(item, 0, p.stage.height, block, p.stage.blocks), item,
                       accumulators.totals());
}

}  // namespace pixfuse::gpu
