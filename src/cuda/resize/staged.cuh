#pragma once

// The resize kernel for filters that widen as the image shrinks. A block stages its tile's input in shared memory, 32
// rows at a time. In the horizontal pass each lane takes a row, so that a warp shares its weights. The results stay in
// shared memory, transposed, and in the vertical pass each lane takes a column.

#include "cuda/device/even_load.cuh"
#include "cuda/resize/cells.cuh"

namespace pixfuse::gpu {

template <class Config>
struct StagedTiles {
    using Input = typename Config::Input;
    using Passes = typename Config::Passes;
    using Horizontal = Cells<typename Passes::Horizontal, Config::rule>;
    using Vertical = Cells<typename Passes::Vertical, Config::rule>;
    using Cell = typename Horizontal::Cell;
    using Weights = typename Horizontal::Weights;
    using Sample = typename Passes::Horizontal::In;
    static constexpr int per = Horizontal::samples;
    static constexpr int planes = Config::planes;
    static constexpr int group = Input::group;
    /// The threads that stage one row.
    static constexpr int stagers = resize_threads / staged_rows;

    /// The cells that one output reads. Columns count from the frame's edge, and rows from the region's. Padding has
    /// none.
    struct alignas(8) Run {
        int first, count;
    };

    /// The samples that a tile reads along one axis.
    struct Span {
        int begin, end;
    };

    /// What the threads that find the taps tell the others.
    struct Facts {
        Span spans[2];
        ir::AreaRounding rounding;
        bool vertical_first;
    };

    struct Shared {
        Run* runs;
        Weights *column_weights, *row_weights;
        Cell *staged, *middle;

        __forceinline__ explicit Shared(const SharedLayout& layout) {
            extern __shared__ uint4 dynamic_memory[];
            char* start = reinterpret_cast<char*>(dynamic_memory);
            runs = reinterpret_cast<Run*>(start);
            column_weights = reinterpret_cast<Weights*>(start + layout.column_weights);
            row_weights = reinterpret_cast<Weights*>(start + layout.row_weights);
            staged = reinterpret_cast<Cell*>(start + layout.staged);
            middle = reinterpret_cast<Cell*>(start + layout.middle);
        }
    };

    static __forceinline__ Sample& sample_of(Cell* line, u32 i, int plane) {
        return reinterpret_cast<Sample*>(line + i / per * planes + plane)[i % per];
    }

    /// Each thread computes the taps of one column or one row of the tile.
    static __forceinline__ void find_taps(const Item<Config>& item, OutputTile tile, const Shared& shared,
                                          Facts& facts) {
        Span* spans = facts.spans;
        const SharedLayout& layout = item.p.resize.shared;
        const bool vertical = threadIdx.x >= tile.columns;
        const int i = threadIdx.x - (vertical ? tile.columns : 0);
        const int length = vertical ? tile.rows : tile.columns;
        const ir::Axes axes = item.axes();
        const Line line(axes, vertical, (vertical ? tile.y : tile.x) + i);
        if (threadIdx.x == 0) {
            facts.rounding = axes.rounding;
            facts.vertical_first = axes.vertical_first;
        }
        if (!line.is_content) {
            shared.runs[threadIdx.x] = {0, 0};
            if (i == 0 && (line.index >= line.axis.output || line.index + length <= 0 || line.axis.output == 0)) {
                spans[vertical] = {0, 0};
            }
            return;
        }
        const ir::Taps<Config::rule, Config::wide> taps(line.axis, line.index);
        const u32 first = taps.first + (vertical ? 0 : item.region.x);
        if (i == 0 || line.index == 0) {
            spans[vertical].begin = first;
        }
        if (i == length - 1 || line.index == line.axis.output - 1) {
            spans[vertical].end = first + taps.count;
        }
        const int cells = (first % per + taps.count + per - 1) / per;
        shared.runs[threadIdx.x] = {int(first / per), cells};
        Weights* weights =
            vertical ? shared.row_weights + i * layout.row_cells : shared.column_weights + i * layout.column_cells;
#pragma unroll 1
        for (int cell = 0; cell < cells; ++cell) {
            weights[cell] = Horizontal::weights([&](int sample) PIXFUSE_INLINE {
                const int k = cell * per + sample - int(first % per);
                return Passes::horizontal(axes.rounding).weight(k >= 0 && k < taps.count ? taps.weight(k) : 0);
            });
        }
    }

    template <Mode M>
    static __forceinline__ void stage_groups(const Item<Config>& item, const typename Input::Context& context, u32 y,
                                             u32 left, u32 right, Cell* line) {
#pragma unroll 1
        for (u32 x = left + threadIdx.x % stagers * group; x < right; x += stagers * group) {
            Group<Input, EvenLoads<group, M>> pixels;
            pixels.fetch(item.frame, {0, y, x});
            Cell* cells = line + (x - left) / per * planes;
            Config::each_plane(pixels.compute(context), [&](const auto& lanes, int plane) PIXFUSE_INLINE {
#pragma unroll
                for (int k = 0; k < group / per; ++k) {
                    cells[k * planes + plane] = Horizontal::cell(lanes, k);
                }
            });
        }
    }

    /// Returns 0 if all the frame's groups of N pixels are aligned.
    template <int N>
    static __forceinline__ u32 misalignment(const Item<Config>& item) {
        u32 bits = 0;
        Group<Input, EvenLoads<N, Mode::aligned>>().each(
            [&](auto& load, int i) PIXFUSE_INLINE { bits |= load.misalignment(item.frame.planes[i]); });
        return bits;
    }

    /// Stages a thread's share of one row, from column `left`, which starts a group, up to `right`.
    static __forceinline__ void stage(const Item<Config>& item, const typename Input::Context& context, u32 y, u32 left,
                                      u32 right, Cell* line) {
        const u32 whole = ::min(right, item.frame.width / group * group);
        if (misalignment<group>(item) == 0) {
            stage_groups<Mode::aligned>(item, context, y, left, whole, line);
        } else {
            stage_groups<Mode::shifted>(item, context, y, left, whole, line);
        }
#pragma unroll 1
        for (u32 x = whole + threadIdx.x % stagers; group > 1 && x < right; x += stagers) {
            const auto samples = item.read(context, y, x);
#pragma unroll
            for (int plane = 0; plane < planes; ++plane) {
                sample_of(line, x - left, plane) = samples.values[plane];
            }
        }
    }

    /// Runs the vertical pass on the pixels that `Policy` reads at column `x`, straight from global memory, and writes
    /// the results to `line` from `first` on.
    template <class Policy>
    static __forceinline__ void shrink(const Item<Config>& item, const typename Input::Context& context, Run run,
                                       const Weights* weights, u32 x, Cell* line, u32 first) {
        constexpr int n = Policy::pixels;
        Sums<ir::PillowPass, n * planes> sums({});
#pragma unroll 1
        for (u32 cell = 0; cell < run.count; ++cell) {
            // All the loads of a cell's taps are in flight together.
            Group<Input, Policy> rows[per];
#pragma unroll
            for (int k = 0; k < per; ++k) {
                rows[k].fetch(item.frame, {0, item.row((run.first + cell) * per + k), x});
            }
#pragma unroll
            for (int k = 0; k < per; ++k) {
                Samples<Sample, n * planes> samples;
                Config::each_plane(rows[k].compute(context), [&](const auto& lanes, int plane) PIXFUSE_INLINE {
#pragma unroll
                    for (int i = 0; i < n; ++i) {
                        samples.values[plane * n + i] = lanes[i];
                    }
                });
                sums.add(Horizontal::weight(weights + cell, k), samples);
            }
        }
        const auto samples = sums.finish();
#pragma unroll
        for (int i = 0; i < n * planes; ++i) {
            sample_of(line, first + i % n, i / n) = samples.values[i];
        }
    }

    /// If the vertical pass comes first, its results are staged instead, for `rows` rows of the tile from `top` on. A
    /// thread takes one cell of each plane at a time.
    static __forceinline__ void stage_shrunk(const Item<Config>& item, const typename Input::Context& context,
                                             const Shared& shared, const Run* runs, u32 top, u32 rows, u32 left,
                                             Span columns) {
        const SharedLayout& layout = item.p.resize.shared;
        const u32 first = u32(columns.begin) / per;
        const u32 cells = (columns.end + per - 1) / per - first;
#pragma unroll 1
        for (u32 i = threadIdx.x; i < rows * cells; i += resize_threads) {
            const u32 row = i / cells;
            const u32 x = (first + i - row * cells) * per;
            const Run run = runs[top + row];
            const Weights* weights = shared.row_weights + (top + row) * layout.row_cells;
            Cell* cell = shared.staged + row * layout.staged_pitch + (x - left) / per * planes;
            if (x + per > item.frame.width) {
#pragma unroll 1
                for (u32 k = 0; x + k < columns.end; ++k) {
                    shrink<PixelLoads>(item, context, run, weights, x + k, cell, k);
                }
            } else if (misalignment<per>(item) == 0) {
                shrink<EvenLoads<per, Mode::aligned>>(item, context, run, weights, x, cell, 0);
            } else {
                shrink<EvenLoads<per, Mode::shifted>>(item, context, run, weights, x, cell, 0);
            }
        }
    }

    /// Blends a warp's share of the columns, from the staged row whose cell 0 would be at `line` into row `y` of
    /// `middle`.
    static __forceinline__ void blend_horizontal(const Shared& shared, const SharedLayout& layout,
                                                 typename Passes::Horizontal pass, int columns, int line, u32 y) {
        int x = threadIdx.x / staged_rows;
        const Cell* cells = shared.staged + opaque(line);
        const Weights* weights = shared.column_weights + x * layout.column_cells;
        Sample* out = &sample_of(shared.middle + x * layout.middle_pitch, y, 0);
#pragma unroll 1
        for (; x < columns;
             x += stagers, weights += stagers * layout.column_cells, out += stagers * per * layout.middle_pitch) {
            if (const Run run = shared.runs[x]; run.count != 0) {
                const auto blended =
                    Horizontal::template blend<planes>(pass, cells + run.first * planes, weights, run.count);
#pragma unroll
                for (int plane = 0; plane < planes; ++plane) {
                    out[plane * per] = blended.values[plane];
                }
            }
        }
    }

    static __forceinline__ void run(const Item<Config>& item, typename Config::Stage::Accumulators& accumulators,
                                    OutputTile tile) {
        __shared__ u32 fact_words[sizeof(Facts) / 4];
        auto& facts = reinterpret_cast<Facts&>(fact_words);
        const SharedLayout& layout = item.p.resize.shared;
        const Shared shared(layout);
        if (threadIdx.x < tile.columns + tile.rows) {
            find_taps(item, tile, shared, facts);
        }
        __syncthreads();
        wait_for_earlier_work();

        const ir::AreaRounding& rounding = facts.rounding;
        const bool vertical_first = Item<Config>::may_go_vertical_first && facts.vertical_first;
        const Span rows = vertical_first ? Span{0, tile.rows} : facts.spans[1];
        const u32 left = u32(facts.spans[0].begin) / group * group;
        const u32 right = facts.spans[0].end;
        const u32 top = u32(rows.begin) / per * per;
        const u32 bottom = right == 0 ? 0 : rows.end;
        const typename Input::Context context(item.frame, 0);
        const u32 lane = threadIdx.x % staged_rows;
#pragma unroll 1
        for (u32 y = rows.begin; y < bottom; y += staged_rows) {
            if (const u32 row = threadIdx.x / stagers; !vertical_first && y + row < bottom) {
                stage(item, context, item.row(y + row), left, right, shared.staged + row * layout.staged_pitch);
            }
            if constexpr (Item<Config>::may_go_vertical_first) {
                if (vertical_first) {
                    stage_shrunk(item, context, shared, shared.runs + tile.columns, y,
                                 ::min(bottom - y, u32(staged_rows)), left, facts.spans[0]);
                }
            }
            __syncthreads();
            if (y + lane < bottom) {
                blend_horizontal(shared, layout, Passes::horizontal(rounding), tile.columns,
                                 lane * layout.staged_pitch - left / per * planes, y + lane - top);
            }
            __syncthreads();
        }
        if (vertical_first) {
            // The vertical pass is done already, so it gets weights that only copy each row.
            if (const int y = threadIdx.x; y < tile.rows && shared.runs[tile.columns + y].count != 0) {
                shared.runs[tile.columns + y] = {y / per, 1};
                shared.row_weights[y * layout.row_cells] = Vertical::weights(
                    [&](int sample) PIXFUSE_INLINE { return Passes::vertical(rounding).weight(sample == y % per); });
            }
            __syncthreads();
        }

        const int x = threadIdx.x & ((1 << item.p.resize.column_bits) - 1);
        if (x >= tile.columns) {
            return;
        }
        const Epilogue<Config> epilogue(item, accumulators, tile.x + x);
        const typename Passes::Vertical pass = Passes::vertical(rounding);
        const bool has_column = shared.runs[x].count != 0;
        const Cell* line = shared.middle + opaque(x * layout.middle_pitch - int(top / per) * planes);
        const int step = resize_threads >> item.p.resize.column_bits;
#pragma unroll 1
        for (int y = threadIdx.x >> item.p.resize.column_bits; y < tile.rows; y += step) {
            const Run run = shared.runs[tile.columns + y];
            auto results = item.padding();
            if (has_column && run.count != 0) {
                results = Vertical::template blend<planes>(pass, line + run.first * planes,
                                                           shared.row_weights + y * layout.row_cells, run.count);
            }
            epilogue(tile.y + y, results);
        }
    }
};

}  // namespace pixfuse::gpu
