#pragma once

// What the resize kernels share: finding a block's frame and region, reading single pixels, and handing the results
// to the stage. `Core` is generated, and names the stage, its source, the rule and the passes.

#include "cuda/device/pixel_load.cuh"
#include "cuda/map_reduce/kernel.cuh"
#include "cuda/resize/parameters.hpp"

namespace pixfuse::gpu {

/// Asks for room for that many blocks on a multiprocessor, unless that has been found to spill registers.
constexpr int if_no_spills([[maybe_unused]] int blocks) {
#ifdef PIXFUSE_ALL_REGISTERS
    return 1;
#else
    return ir::smaller(blocks, (__CUDA_ARCH__ == 750 ? 1024 : 1536) / resize_threads);
#endif
}

template <class Core>
struct ResizeParameters {
    typename Core::Stage::Parameters stage;
    typename Core::Source::Parameters source;
    ResizeLaunch core;
    alignas(8) char table[Core::table_bytes];
};

/// A value of each of the core's planes.
template <class T, int Count>
struct Samples {
    T values[Count];

    __forceinline__ T get(int, int plane, int) const { return values[plane]; }
};

/// The item that a block works on.
template <class Core>
struct Item {
    using Source = typename Core::Source;
    using Parameters = ResizeParameters<Core>;
    using Pixel = Group<Source, OnePixel>;
    using In = typename Core::Passes::Horizontal::In;
    using Out = typename Core::Passes::Vertical::Out;
    using Results = Samples<Out, Core::planes>;
    static constexpr bool may_go_vertical_first = same<typename Core::Passes::Horizontal, ir::PillowPass>;

    const Parameters& p;
    /// Counted from the launch's first.
    u32 index;
    ir::Region region;
    /// The region's frame, as a batch of one.
    typename Source::Parameters frame;
    /// False if another launch's table has its frame.
    bool is_ours = true;

    __forceinline__ Item(const Parameters& p, u32 index) : p(p), index(index), frame(p.source) {
        const u32 item = p.core.first_item + index;
        if constexpr (Core::has_boxes) {
            wait_for_earlier_work();
            const int number = p.core.boxes.frame_of(item);
            choose_frame(::max(number, 0));
            region = number < 0 ? ir::Region() : p.core.boxes.clip(item, number, frame.height, frame.width);
        } else {
            choose_frame(item);
            region = {int(item), 0, 0, int(frame.width), int(frame.height)};
        }
    }

    __forceinline__ void choose_frame(u32 number) {
        if constexpr (Core::listed) {
            is_ours = number - p.core.first_frame < u32(p.core.frame_count);
            const char* record = p.table + (is_ours ? number - p.core.first_frame : 0) *
                                               (sizeof(FrameHeader) + Source::load_count * sizeof(FramePlane));
            frame.height = reinterpret_cast<const FrameHeader*>(record)->height;
            frame.width = reinterpret_cast<const FrameHeader*>(record)->width;
#pragma unroll
            for (int i = 0; i < Source::load_count; ++i) {
                const FramePlane& plane = reinterpret_cast<const FramePlane*>(record + sizeof(FrameHeader))[i];
                frame.planes[i] = {plane.data, plane.row, plane.pixel, plane.channel, 0, nullptr};
            }
            Pixel().each([&](auto& load, int i)
                             PIXFUSE_INLINE { find_end(load, frame.planes[i], frame.height, frame.width); });
        } else {
#pragma unroll
            for (int i = 0; i < Source::load_count; ++i) {
                frame.planes[i].data = opaque(address(frame.planes[i], {number, 0, 0}));
            }
        }
    }

    template <class A>
    static __forceinline__ void find_end(const PixelLoad<A>&, Plane& plane, u32 height, u32 width) {
        const Position last = A::stored({0, height - 1, width - 1});
        plane.end = plane.data + ::max(last.y * plane.row, 0LL) + ::max(last.x * plane.pixel, 0LL) +
                    ::max((A::channels - 1) * plane.channel, 0LL) + sizeof(typename A::Sample);
    }

    __forceinline__ ir::Axes axes() const { return {Core::rule, p.core.fitting, region, p.core.quirks}; }

    __forceinline__ Results padding() const {
        Results results;
#pragma unroll
        for (Out& value : results.values) {
            value = from_bits<Out>(p.core.pad);
        }
        return results;
    }

    /// The frame's row that stands for row `y` of the region.
    __forceinline__ u32 row(int y) const { return region.y + ::min(::max(y, 0), region.height - 1); }

    static __forceinline__ Samples<In, Core::planes> planes_of(Pixel& pixel, const typename Source::Context& context) {
        Samples<In, Core::planes> samples;
        Core::each_plane(pixel.compute(context),
                         [&](const auto& lanes, int plane) PIXFUSE_INLINE { samples.values[plane] = lanes[0]; });
        return samples;
    }

    __forceinline__ Samples<In, Core::planes> read(const typename Source::Context& context, u32 y, u32 x) const {
        Pixel pixel;
        pixel.fetch(frame, {0, y, x});
        return planes_of(pixel, context);
    }
};

/// The running sums of one pass, for each plane.
template <class Pass, int Count>
struct Sums {
    Pass pass;
    typename Pass::Sum sums[Count];

    __forceinline__ explicit Sums(const Pass& pass) : pass(pass) {
#pragma unroll
        for (int i = 0; i < Count; ++i) {
            sums[i] = pass.start();
        }
    }

    __forceinline__ void add(typename Pass::Weight weight, const Samples<typename Pass::In, Count>& samples) {
#pragma unroll
        for (int i = 0; i < Count; ++i) {
            sums[i] = pass.add(sums[i], weight, samples.values[i]);
        }
    }

    __forceinline__ auto finish() const {
        Samples<typename Pass::Out, Count> results;
#pragma unroll
        for (int i = 0; i < Count; ++i) {
            results.values[i] = pass.finish(sums[i]);
        }
        return results;
    }
};

/// Runs the stage on the core's results, down one column.
template <class Core>
struct Epilogue {
    using Stage = typename Core::Stage;
    using Results = typename Item<Core>::Results;

    struct Operands : Group<Stage, OnePixel> {
        Results core;
    };

    typename Stage::Accumulators& accumulators;
    u32 x;
    /// Its planes start at the top of the column.
    typename Stage::Parameters column;
    typename Stage::Context context;

    __forceinline__ Epilogue(const Item<Core>& item, typename Stage::Accumulators& accumulators, u32 x)
        : accumulators(accumulators), x(x), column(item.p.stage), context(item.p.stage, item.index) {
#pragma unroll
        for (Plane& plane : column.planes) {
            plane.data = opaque(address(plane, {item.index, 0, x}));
        }
    }

    __forceinline__ void operator()(u32 y, const Results& results) const {
        Operands operands;
        operands.fetch(column, {0, y, 0});
        operands.core = results;
        const auto values = Stage::template prologue<1>(context, operands);
        Stage::template stores<Mode::samples>(column, values, {0, y, 0});
        accumulators.template add<false>(values, {s64(y) * column.width + x});
    }
};

/// The outputs of a tile along one axis, counted in the resized image.
struct Line {
    ir::Axis axis;
    s64 index;
    bool is_content;

    __forceinline__ Line(const ir::Axes& axes, bool vertical, u32 position)
        : axis(vertical ? axes.vertical : axes.horizontal),
          index(position - (vertical ? axes.placed.vertical.start : axes.placed.horizontal.start)),
          is_content(index >= 0 && index < axis.output) {}
};

struct OutputTile {
    u32 y, x;
    int rows, columns;
};

/// `Tiles::run` makes one tile. It waits for earlier work only when it has its taps, which need no memory.
template <class Core, class Tiles>
__forceinline__ void resize(const ResizeParameters<Core>& p) {
    using Stage = typename Core::Stage;
    const u32 index = blockIdx.x / p.stage.blocks;
    const u32 block = blockIdx.x - index * p.stage.blocks;
    Stage::fill_tables(p.stage);
    Core::Source::fill_tables(p.source);
    const Item<Core> item(p, index);
    if (!item.is_ours) {
        wait_for_earlier_work();
        return;
    }
    typename Stage::Accumulators accumulators;
#pragma unroll 1
    for (u32 tile = block; tile < p.core.tiles; tile += p.stage.blocks) {
        const u32 vertical = tile / p.core.tiles_per_row;
        const u32 y = vertical * p.core.tile_rows;
        const u32 x = (tile - vertical * p.core.tiles_per_row) << p.core.column_bits;
        Tiles::run(item, accumulators,
                   {y, x, int(::min(u32(p.core.tile_rows), p.stage.height - y)),
                    int(::min(1U << p.core.column_bits, p.stage.width - x))});
        if constexpr (Stage::accumulator_count == 0) {
            break;
        }
        __syncthreads();
    }
    if constexpr (Stage::accumulator_count > 0) {
        finish_item<Stage>(typename Stage::Context(p.stage, index),
                           share_of_blocks(index, 0, p.stage.height, block, p.stage.blocks), index,
                           accumulators.totals());
    }
}

}  // namespace pixfuse::gpu
