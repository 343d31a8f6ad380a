#pragma once

// What the resize kernels share: finding a block's frame and region, reading single pixels, and handing the results to
// the stage's prologue. `Config` is generated, and names the stage, its input, the rule and the passes.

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

template <class Config>
struct ResizeParameters {
    typename Config::Stage::Parameters stage;
    typename Config::Input::Parameters input;
    ResizeLaunch resize;
    alignas(8) char table[Config::table_bytes];
};

/// One value for each plane that is resized.
template <class T, int Count>
struct Samples {
    T values[Count];

    __forceinline__ T get(int, int plane, int) const { return values[plane]; }
};

/// The item that a block works on.
template <class Config>
struct Item {
    using Input = typename Config::Input;
    using Parameters = ResizeParameters<Config>;
    using Pixel = Group<Input, PixelLoads>;
    using In = typename Config::Passes::Horizontal::In;
    using Out = typename Config::Passes::Vertical::Out;
    using Results = Samples<Out, Config::planes>;
    static constexpr bool may_go_vertical_first = same<typename Config::Passes::Horizontal, ir::PillowPass>;

    const Parameters& p;
    /// The item's index within this launch.
    u32 index;
    ir::Region region;
    /// The region's frame, as a batch of one.
    typename Input::Parameters frame;
    /// False if the item's frame is in another launch's table.
    bool is_ours = true;

    __forceinline__ Item(const Parameters& p, u32 index) : p(p), index(index), frame(p.input) {
        const u32 item = p.resize.first_item + index;
        if constexpr (Config::has_boxes) {
            wait_for_earlier_work();
            const int number = p.resize.boxes.frame_of(item);
            choose_frame(::max(number, 0));
            region = number < 0 ? ir::Region() : p.resize.boxes.clip(item, number, frame.height, frame.width);
        } else {
            choose_frame(item);
            region = {int(item), 0, 0, int(frame.width), int(frame.height)};
        }
    }

    __forceinline__ void choose_frame(u32 number) {
        if constexpr (Config::listed) {
            is_ours = number - p.resize.first_frame < u32(p.resize.frame_count);
            const char* record = p.table + (is_ours ? number - p.resize.first_frame : 0) *
                                               (sizeof(FrameHeader) + Input::load_count * sizeof(FramePlane));
            frame.height = reinterpret_cast<const FrameHeader*>(record)->height;
            frame.width = reinterpret_cast<const FrameHeader*>(record)->width;
#pragma unroll
            for (int i = 0; i < Input::load_count; ++i) {
                const FramePlane& plane = reinterpret_cast<const FramePlane*>(record + sizeof(FrameHeader))[i];
                frame.planes[i] = {plane.data, plane.row, plane.pixel, plane.channel, 0, nullptr};
            }
            Pixel().each([&](auto& load, int i)
                             PIXFUSE_INLINE { find_end(load, frame.planes[i], frame.height, frame.width); });
        } else {
#pragma unroll
            for (int i = 0; i < Input::load_count; ++i) {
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

    __forceinline__ ir::Axes axes() const { return {Config::rule, p.resize.fitting, region, p.resize.quirks}; }

    __forceinline__ Results padding() const {
        Results results;
#pragma unroll
        for (Out& value : results.values) {
            value = from_bits<Out>(p.resize.pad);
        }
        return results;
    }

    /// The frame's row that stands for row `y` of the region.
    __forceinline__ u32 row(int y) const { return region.y + ::min(::max(y, 0), region.height - 1); }

    static __forceinline__ Samples<In, Config::planes> planes_of(Pixel& pixel, const typename Input::Context& context) {
        Samples<In, Config::planes> samples;
        Config::each_plane(pixel.compute(context),
                           [&](const auto& lanes, int plane) PIXFUSE_INLINE { samples.values[plane] = lanes[0]; });
        return samples;
    }

    __forceinline__ Samples<In, Config::planes> read(const typename Input::Context& context, u32 y, u32 x) const {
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

/// Runs the stage's prologue, stores and accumulators on the resized pixels of one column.
template <class Config>
struct Epilogue {
    using Stage = typename Config::Stage;
    using Results = typename Item<Config>::Results;

    struct OutputPixel : Group<Stage, PixelLoads> {
        Results neighbourhood;
    };

    typename Stage::Accumulators& accumulators;
    u32 x;
    /// The stage's parameters, with planes that start at the top of the column.
    typename Stage::Parameters column;
    typename Stage::Context context;

    __forceinline__ Epilogue(const Item<Config>& item, typename Stage::Accumulators& accumulators, u32 x)
        : accumulators(accumulators), x(x), column(item.p.stage), context(item.p.stage, item.index) {
#pragma unroll
        for (Plane& plane : column.planes) {
            plane.data = opaque(address(plane, {item.index, 0, x}));
        }
    }

    __forceinline__ void operator()(u32 y, const Results& results) const {
        OutputPixel pixel;
        pixel.fetch(column, {0, y, 0});
        pixel.neighbourhood = results;
        const auto values = Stage::template prologue<1>(context, pixel);
        Stage::template stores<Mode::samples>(column, values, {0, y, 0});
        accumulators.template add<false>(values, {s64(y) * column.width + x});
    }
};

/// One row or column of the output, and its index in the resized image. It is either content or padding.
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
template <class Config, class Tiles>
__forceinline__ void resize_kernel(const ResizeParameters<Config>& p) {
    using Stage = typename Config::Stage;
    const u32 index = blockIdx.x / p.stage.blocks;
    const u32 block = blockIdx.x - index * p.stage.blocks;
    Stage::fill_tables(p.stage);
    Config::Input::fill_tables(p.input);
    const Item<Config> item(p, index);
    if (!item.is_ours) {
        wait_for_earlier_work();
        return;
    }
    typename Stage::Accumulators accumulators;
#pragma unroll 1
    for (u32 tile = block; tile < p.resize.tiles; tile += p.stage.blocks) {
        const u32 vertical = tile / p.resize.tiles_per_row;
        const u32 y = vertical * p.resize.tile_rows;
        const u32 x = (tile - vertical * p.resize.tiles_per_row) << p.resize.column_bits;
        Tiles::run(item, accumulators,
                   {y, x, int(::min(u32(p.resize.tile_rows), p.stage.height - y)),
                    int(::min(1U << p.resize.column_bits, p.stage.width - x))});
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
