// A resample's launches. The kernels work out their own taps, so nothing is uploaded or cached for a size. Listed
// frames and boxes from the host travel among the parameters; those that do not fit take further launches.

#include "cuda/resample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory_resource>

#include "cuda/compiled.hpp"
#include "cuda/generate.hpp"
#include "cuda/resample_tuning.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Arguments;
using std::int64_t;

std::string passes_type(ir::Arithmetic arithmetic, DType dtype) {
    constexpr std::array names{"Passes<ir::CopyPass<{}>>", "Passes<ir::RealPass<{}>>", "Passes<ir::PillowPass>",
                               "Passes<ir::OpenCvAcross, ir::OpenCvDown>", "AreaPasses"};
    return fmt::format(fmt::runtime(names.at(static_cast<std::size_t>(arithmetic))), name_of(dtype));
}

/// The planes of the items from `first` on.
std::pmr::vector<ir::Plane> from_item(std::span<const ir::Plane> planes, int64_t first,
                                      std::pmr::memory_resource& memory) {
    std::pmr::vector<ir::Plane> moved(planes.begin(), planes.end(), &memory);
    for (ir::Plane& plane : moved) {
        plane.data += first * plane.strides.batch;
    }
    return moved;
}

class ResampleKernel final : public CompiledKernel {
public:
    ResampleKernel(const Gpu& gpu, const ir::Stage& stage, const ResampleTuning& tuning)
        : CompiledKernel(gpu, stage, tuning.shape), tuning_(tuning) {
        const ir::ResampleForm& form = tuning.form;
        if (!tuning.is_direct() && form.rule == ir::Rule::opencv_area && form.boxes == ir::BoxesOn::nowhere &&
            !form.listed) {
            in_pairs_ = std::make_unique<ResampleKernel>(gpu, stage, ResampleTuning(stage, true));
        }
    }

    void compile() const override {
        if (in_pairs_) {
            in_pairs_->compile();
        }
        (void)loaded(usual);
        if (!tuning_.is_direct()) {
            (void)loaded(extreme);
        }
    }

    [[nodiscard]] std::size_t scratch_bytes(const Arguments& arguments) const override {
        if (tuning_.is_direct()) {
            return totals_bytes();
        }
        const ir::ResampleBounds bounds = bounds_of(resample_of(arguments), *arguments.source);
        return totals_bytes() + (tiles_of(arguments, bounds).is_extreme
                                     ? middle_items(arguments, bounds) * middle_bytes(arguments, bounds)
                                     : 0);
    }

    void run(ir::Backend& backend, const Arguments& arguments) const override {
        if (in_pairs_ && has_pairs(arguments)) {
            in_pairs_->run(backend, arguments);
            return;
        }
        const ir::Resample& resample = resample_of(arguments);
        const ir::ResampleBounds bounds = bounds_of(resample, *arguments.source);
        const ResampleTiles tiles = tiles_of(arguments, bounds);
        const bool in_order = !resample.boxes;
        const int64_t frames = tuning_.form.listed ? std::ssize(resample.frames) : 0;
        int64_t step = tuning_.max_regions != 0  ? tuning_.max_regions
                       : in_order && frames != 0 ? tuning_.max_frames
                                                 : arguments.batch;
        if (tiles.is_extreme) {
            step = std::min(step, middle_items(arguments, bounds));
        }
        for (int64_t first = 0; first < arguments.batch; first += step) {
            const Range items{first, std::min(step, arguments.batch - first)};
            if (in_order || frames == 0) {
                launch(static_cast<Backend&>(backend), arguments, bounds, tiles, items, frames == 0 ? Range() : items);
                continue;
            }
            // A box may be of any frame.
            for (int64_t frame = 0; frame < frames; frame += tuning_.max_frames) {
                launch(static_cast<Backend&>(backend), arguments, bounds, tiles, items,
                       {frame, std::min<int64_t>(tuning_.max_frames, frames - frame)});
            }
        }
    }

private:
    /// One kernel serves every alignment, so that new sizes compile nothing.
    static constexpr Variant usual = Variant::aligned;
    static constexpr Variant extreme = Variant::narrow;

    struct Range {
        int64_t first = 0;
        int64_t count = 0;
    };

    static const ir::Resample& resample_of(const Arguments& arguments) {
        return static_cast<const ir::Resample&>(*arguments.core);
    }

    /// Whether an area halves or enlarges.
    static bool has_pairs(const Arguments& arguments) {
        const ir::Resample& resample = resample_of(arguments);
        const ir::Axes axes(ir::Rule::opencv_area, resample.fitting, resample.region_of(*arguments.source, 0),
                            resample.quirks);
        return axes.across.area == ir::Area::enlarging ||
               (axes.across.area == ir::Area::whole && std::max(axes.across.scale(), axes.down.scale()) <= 2);
    }

    [[nodiscard]] std::string text(Variant variant) const override {
        return generate_resample(stage(), tuning_, variant == extreme);
    }

    /// The rest is for tables and totals.
    [[nodiscard]] int max_shared_bytes() const override {
        const auto tables = static_cast<int>(stage().tables.size() + stage().source->tables.size());
        return tuning_.is_direct() ? 0 : gpu().max_shared_bytes - 2048 * tables - 8 * total_bytes_ - 1024;
    }

    [[nodiscard]] ResampleTiles tiles_of(const Arguments& arguments, const ir::ResampleBounds& bounds) const {
        return choose_tiles(tuning_, arguments, bounds, gpu().info.multiprocessors, max_shared_bytes());
    }

    [[nodiscard]] std::size_t totals_bytes() const {
        return stage().sinks.empty() ? 0 : ticket_bytes + std::size_t{ticket_count} * total_bytes_;
    }

    /// Of an extreme shrink's first pass, which may be either, for one item.
    static int64_t middle_blocks(const Arguments& arguments, const ir::ResampleBounds& bounds) {
        const auto [height, width] = bounds.frame;
        return divide_up(std::max(height * arguments.width, std::min<int64_t>(height, arguments.height) * width),
                         gpu::resample_threads);
    }

    [[nodiscard]] int64_t middle_bytes(const Arguments& arguments, const ir::ResampleBounds& bounds) const {
        return middle_blocks(arguments, bounds) * gpu::resample_threads * tuning_.planes * tuning_.sample_bytes;
    }

    [[nodiscard]] int64_t middle_items(const Arguments& arguments, const ir::ResampleBounds& bounds) const {
        constexpr int64_t enough = int64_t{64} << 20;
        return std::min(arguments.batch, divide_up(enough, middle_bytes(arguments, bounds)));
    }

    /// Writes the table of `gpu::ResampleParameters`.
    void write_table(std::byte* next, const Arguments& arguments, Range items, Range frames) const {
        const auto append = [&](const auto& value) {
            std::memcpy(next, &value, sizeof value);
            next += sizeof value;
        };
        const ir::Resample& resample = resample_of(arguments);
        for (int64_t frame = frames.first; frame < frames.first + frames.count; ++frame) {
            append(gpu::FrameHeader{resample.frames[frame].height, resample.frames[frame].width});
            for (std::size_t i = 0; i < stage().source->loads.size(); ++i) {
                const auto& [data, by] = arguments.source->listed[i * resample.frames.size() + frame];
                append(gpu::FramePlane{reinterpret_cast<char*>(data), by.row, by.pixel, by.channel});
            }
        }
        for (int64_t i = 0; i < items.count && tuning_.max_regions != 0; ++i) {
            append(resample.region_of(*arguments.source, items.first + i));
        }
    }

    void launch(Backend& backend, const Arguments& arguments, const ir::ResampleBounds& bounds,
                const ResampleTiles& tiles, Range items, Range frames) const {
        const ir::Resample& resample = resample_of(arguments);
        const int64_t tiles_across = divide_up(arguments.width, int64_t{1} << tiles.column_bits);
        const int64_t tile_count = tiles_across * divide_up(arguments.height, tiles.rows);
        gpu::Geometry geometry = geometry_of(arguments);
        geometry.blocks =
            stage().sinks.empty() ? tile_count : std::clamp<int64_t>(ticket_count / items.count, 1, tile_count);
        if (!stage().sinks.empty() && geometry.blocks > 1) {
            add_tickets(backend, arguments, geometry);
        }
        gpu::Resampling core{
            .fitting = resample.fitting,
            .boxes = resample.boxes.value_or(ir::BoxList()),
            .pad = resample.pad,
            .middle = tiles.is_extreme ? reinterpret_cast<char*>(arguments.scratch) + totals_bytes() : nullptr,
            .middle_blocks = static_cast<unsigned>(middle_blocks(arguments, bounds)),
            .is_first_pass = 0,
            .quirks = resample.quirks,
            .first_frame = static_cast<int>(frames.first),
            .frame_count = static_cast<int>(frames.count),
            .regions = static_cast<int>(frames.count) * tuning_.frame_bytes,
            .first_item = static_cast<int>(items.first),
            .column_bits = tiles.column_bits,
            .tile_rows = tiles.rows,
            .tiles_across = static_cast<unsigned>(tiles_across),
            .tiles = static_cast<unsigned>(tile_count),
            .shared = tiles.shared};

        std::array<std::byte, 4096> storage;
        std::pmr::monotonic_buffer_resource memory(storage.data(), storage.size());
        std::pmr::vector<std::byte> bytes(sizeof core + tuning_.table_bytes(), &memory);
        write_table(bytes.data() + sizeof core, arguments, items, frames);
        const std::pmr::vector<ir::Plane> loads = from_item(arguments.loads, items.first, memory);
        const std::pmr::vector<ir::Plane> outputs = from_item(arguments.outputs, items.first, memory);
        Arguments part = arguments;
        part.batch = items.count;
        part.loads = loads;
        part.outputs = outputs;
        Function kernel = loaded(tiles.is_extreme ? extreme : usual).run;
        const auto launch_pass = [&](bool is_first, int64_t blocks) {
            core.is_first_pass = is_first ? 1 : 0;
            std::memcpy(bytes.data(), &core, sizeof core);
            launch_core(backend, part, geometry,
                        {kernel, items.count * blocks, gpu::resample_threads, tiles.shared_bytes}, bytes);
        };
        if (tiles.is_extreme) {
            launch_pass(true, middle_blocks(arguments, bounds));
        }
        launch_pass(false, geometry.blocks);
    }

    ResampleTuning tuning_;
    std::unique_ptr<ResampleKernel> in_pairs_;
    int total_bytes_ = total_bytes(stage());
};

}  // namespace

std::string generate_resample(const ir::Stage& stage, const ResampleTuning& tuning, bool extreme) {
    const auto [rule, arithmetic, boxes, listed] = tuning.form;
    const DType dtype = stage.source->outputs.front().dtype;
    std::string planes;
    for (const ir::Store& store : stage.source->stores) {
        planes += fmt::format(" f(values.v{}, {});", store.value, store.output);
    }
    const auto [file, kernel] = tuning.is_direct() ? std::pair{"resample_direct", "resample<Core, DirectTiles<Core>>"}
                                : extreme          ? std::pair{"resample_extreme", "ExtremeTiles<Core>::either_pass"}
                                                   : std::pair{"resample_staged", "resample<Core, StagedTiles<Core>>"};
    const std::string core =
        fmt::format(R"(struct Core {{
    using Stage = gpu::Stage;
    using Source = source::Stage;
    using Passes = ir::{};
    static constexpr ir::Rule rule = ir::Rule({});
    static constexpr int taps = {}, planes = {}, table_bytes = {};
    static constexpr bool wide = {}, listed = {}, boxes_on_host = {}, boxes_on_gpu = {};

    template <int N, class F>
    static __forceinline__ void each_plane(const Source::Values<N>& values, F f) {{{} }}
}};

extern "C" __global__ void __launch_bounds__(resample_threads, if_no_spills({}))
run(const __grid_constant__ ResampleParameters<Core> p) {{ {}(p); }}
)",
                    passes_type(arithmetic, dtype), static_cast<int>(rule), tuning.fixed_taps, tuning.planes,
                    tuning.table_bytes(), size_of(dtype) == sizeof(double), listed, boxes == ir::BoxesOn::host,
                    boxes == ir::BoxesOn::gpu, planes, extreme ? 1 : tuning.min_blocks, kernel);
    return generate_with_core(stage, Variant::shifted, tuning.shape, file, core);
}

std::unique_ptr<ir::Kernel> make_resample_kernel(const Gpu& gpu, const ir::Stage& stage) {
    return std::make_unique<ResampleKernel>(gpu, stage, ResampleTuning(stage, false));
}

}  // namespace pixfuse::cuda
