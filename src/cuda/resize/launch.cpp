// A resize's launches. The kernels work out their own taps, so nothing is uploaded or cached for a size. Listed
// frames travel among the parameters; those that do not fit take further launches.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory_resource>

#include "cuda/codegen/generate.hpp"
#include "cuda/codegen/statements.hpp"
#include "cuda/launch/compiled.hpp"
#include "cuda/launch/upload.hpp"
#include "cuda/resize/tuning.hpp"

namespace pixfuse::cuda {
namespace {

using Arguments = ir::ResizeArguments;
using std::int64_t;

std::string passes_type(ir::Arithmetic arithmetic, DType dtype) {
    constexpr std::array names{"Passes<ir::CopyPass<{}>>", "Passes<ir::RealPass<{}>>", "Passes<ir::PillowPass>",
                               "Passes<ir::OpenCvHorizontal, ir::OpenCvVertical>", "AreaPasses"};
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

/// One kernel serves every alignment, so that new sizes compile nothing.
constexpr Variant usual = Variant::aligned;

class ResizeKernel final : public ir::KernelFor<ir::ResizeArguments, CompiledKernel> {
public:
    ResizeKernel(const Gpu& gpu, const ir::ResizeStage& stage, const ResizeTuning& tuning)
        : KernelFor(gpu, stage, stage.stores,
                    tuning.is_direct() ? std::vector{usual} : std::vector{usual, Variant::unfused},
                    [&](Variant) { return tuning.shape; }),
          stage_(stage),
          tuning_(tuning) {
        const ir::ResizeMethod& method = stage.method;
        if (!tuning.is_direct() && method.rule == ir::Rule::opencv_area && !method.has_boxes && !method.listed) {
            in_pairs_ = std::make_unique<ResizeKernel>(gpu, stage, ResizeTuning(stage, true));
        }
    }

    void compile() const override {
        if (in_pairs_) {
            in_pairs_->compile();
        }
        KernelFor::compile();
    }

    [[nodiscard]] std::vector<std::string> sources() const override {
        std::vector<std::string> all = KernelFor::sources();
        if (in_pairs_) {
            all.push_back(in_pairs_->source(usual));
        }
        return all;
    }

    [[nodiscard]] std::size_t scratch_for(const Arguments& arguments) const override {
        const std::optional<ir::Regions>& boxes = arguments.resize->boxes;
        const std::size_t bytes = boxes_bytes(boxes ? &*boxes : nullptr) + totals_bytes();
        if (tuning_.is_direct()) {
            return bytes;
        }
        const ir::ResizeBounds bounds = arguments.bounds();
        return bytes + (tiles_of(arguments, bounds).is_unfused
                            ? middle_items(arguments, bounds) * middle_bytes(arguments, bounds)
                            : 0);
    }

    void run_on(ir::Backend& backend, const Arguments& given) const override {
        if (in_pairs_ && has_pairs(given)) {
            in_pairs_->run_on(backend, given);
            return;
        }
        if (given.batch == 0) {
            return;
        }
        Arguments arguments = given;
        const ir::ResizeSpec& resize = *arguments.resize;
        const ir::BoxList boxes = resize.boxes ? boxes_on_gpu(backend, *resize.boxes, arguments).list : ir::BoxList();
        const ir::ResizeBounds bounds = arguments.bounds();
        const ResizeTiles tiles = tiles_of(arguments, bounds);
        const bool in_order = !resize.boxes;
        const int64_t frames = std::ssize(resize.frames);
        int64_t step = in_order && frames != 0 ? tuning_.max_frames : arguments.batch;
        if (tiles.is_unfused) {
            step = std::min(step, middle_items(arguments, bounds));
        }
        for (int64_t first = 0; first < arguments.batch; first += step) {
            const Range items{first, std::min(step, arguments.batch - first)};
            if (in_order || frames == 0) {
                launch_items(backend, arguments, boxes, bounds, tiles, items, frames == 0 ? Range() : items);
                continue;
            }
            // A box may be of any frame.
            for (int64_t frame = 0; frame < frames; frame += tuning_.max_frames) {
                launch_items(backend, arguments, boxes, bounds, tiles, items,
                             {frame, std::min<int64_t>(tuning_.max_frames, frames - frame)});
            }
        }
    }

private:
    struct Range {
        int64_t first = 0;
        int64_t count = 0;
    };

    /// Whether an area halves or enlarges.
    static bool has_pairs(const Arguments& arguments) {
        const ir::ResizeSpec& resize = *arguments.resize;
        const ir::Axes axes(ir::Rule::opencv_area, resize.fitting, arguments.region_of(0), resize.quirks);
        return axes.horizontal.area == ir::Area::enlarging ||
               (axes.horizontal.area == ir::Area::whole &&
                std::max(axes.horizontal.scale(), axes.vertical.scale()) <= 2);
    }

    [[nodiscard]] std::string source(Variant variant) const override {
        const bool unfused = variant == Variant::unfused;
        const auto [rule, arithmetic, boxes, listed] = stage_.method;
        const DType dtype = stage_.input.dtype;
        const std::string planes = each(
            stage_.input.planes, [&](int i) { return fmt::format(" f(values.v{}, {});", stage_.input.planes[i], i); });
        const auto [file, kernel] =
            tuning_.is_direct() ? std::pair{"resize/direct.cuh", "resize_kernel<Config, DirectTiles<Config>>"}
            : unfused           ? std::pair{"resize/unfused.cuh", "UnfusedTiles<Config>::either_pass"}
                                : std::pair{"resize/staged.cuh", "resize_kernel<Config, StagedTiles<Config>>"};
        const std::string config =
            fmt::format(R"(struct Config {{
    using Stage = gpu::Stage;
    using Input = input::Stage;
    using Passes = ir::{};
    static constexpr ir::Rule rule = ir::Rule({});
    static constexpr int taps = {}, planes = {}, table_bytes = {};
    static constexpr bool wide = {}, listed = {}, has_boxes = {};

    template <int N, class F>
    static __forceinline__ void each_plane(const Input::Values<N>& values, F f) {{{} }}
}};

extern "C" __global__ void __launch_bounds__(resize_threads, if_no_spills({}))
run(const __grid_constant__ ResizeParameters<Config> p) {{ {}(p); }}
)",
                        passes_type(arithmetic, dtype), static_cast<int>(rule), tuning_.fixed_taps, tuning_.planes,
                        tuning_.frame_table_bytes(), size_of(dtype) == sizeof(double), listed, boxes, planes,
                        unfused ? 1 : tuning_.min_blocks, kernel);
        return StageText(stage_, tuning_.shape)
            .add_stores(stage_.stores)
            .add_totals(stage_)
            .source(file, config, &stage_.input);
    }

    /// The rest is for tables and totals.
    [[nodiscard]] int max_shared_bytes() const override {
        return tuning_.is_direct()
                   ? 0
                   : gpu().max_shared_bytes - table_bytes(stage_) - table_bytes(stage_.input) - 8 * total_bytes_ - 1024;
    }

    [[nodiscard]] ResizeTiles tiles_of(const Arguments& arguments, const ir::ResizeBounds& bounds) const {
        return choose_tiles(tuning_, arguments, bounds, gpu().info.multiprocessors, max_shared_bytes());
    }

    [[nodiscard]] std::size_t totals_bytes() const {
        return stage_.accumulators.empty() ? 0 : ticket_bytes + std::size_t{ticket_count} * total_bytes_;
    }

    /// Of an extreme shrink's first pass, which may be either, for one item.
    static int64_t middle_blocks(const Arguments& arguments, const ir::ResizeBounds& bounds) {
        const auto [height, width] = bounds.frame;
        return divide_up(std::max(height * arguments.width, std::min<int64_t>(height, arguments.height) * width),
                         gpu::resize_threads);
    }

    [[nodiscard]] int64_t middle_bytes(const Arguments& arguments, const ir::ResizeBounds& bounds) const {
        return middle_blocks(arguments, bounds) * gpu::resize_threads * tuning_.planes * tuning_.sample_bytes;
    }

    [[nodiscard]] int64_t middle_items(const Arguments& arguments, const ir::ResizeBounds& bounds) const {
        constexpr int64_t enough = int64_t{64} << 20;
        return std::min(arguments.batch, divide_up(enough, middle_bytes(arguments, bounds)));
    }

    /// Writes the table of `gpu::ResizeParameters`.
    void write_table(std::byte* next, const Arguments& arguments, Range frames) const {
        const auto append = [&](const auto& value) {
            std::memcpy(next, &value, sizeof value);
            next += sizeof value;
        };
        const ir::ResizeSpec& resize = *arguments.resize;
        for (int64_t frame = frames.first; frame < frames.first + frames.count; ++frame) {
            append(gpu::FrameHeader{resize.frames[frame].height, resize.frames[frame].width});
            for (std::size_t i = 0; i < stage_.input.loads.size(); ++i) {
                const auto& [data, by] = arguments.listed[i * resize.frames.size() + frame];
                append(gpu::FramePlane{reinterpret_cast<char*>(data), by.row, by.pixel, by.channel});
            }
        }
    }

    void launch_items(ir::Backend& backend, const Arguments& arguments, const ir::BoxList& boxes,
                      const ir::ResizeBounds& bounds, const ResizeTiles& tiles, Range items, Range frames) const {
        const ir::ResizeSpec& resize = *arguments.resize;
        const int64_t tiles_per_row = divide_up(arguments.width, int64_t{1} << tiles.column_bits);
        const int64_t tile_count = tiles_per_row * divide_up(arguments.height, tiles.rows);
        gpu::Geometry geometry = geometry_of(arguments);
        geometry.blocks =
            stage_.accumulators.empty() ? tile_count : std::clamp<int64_t>(ticket_count / items.count, 1, tile_count);
        if (!stage_.accumulators.empty() && geometry.blocks > 1) {
            add_tickets(backend, arguments, geometry);
        }
        gpu::ResizeLaunch parameters{
            .fitting = resize.fitting,
            .boxes = boxes,
            .pad = resize.pad,
            .middle = tiles.is_unfused ? reinterpret_cast<char*>(arguments.scratch) + totals_bytes() : nullptr,
            .middle_blocks = static_cast<unsigned>(middle_blocks(arguments, bounds)),
            .is_first_pass = 0,
            .quirks = resize.quirks,
            .first_frame = static_cast<int>(frames.first),
            .frame_count = static_cast<int>(frames.count),
            .first_item = static_cast<int>(items.first),
            .column_bits = tiles.column_bits,
            .tile_rows = tiles.rows,
            .tiles_per_row = static_cast<unsigned>(tiles_per_row),
            .tiles = static_cast<unsigned>(tile_count),
            .shared = tiles.shared};

        std::array<std::byte, 4096> storage;
        std::pmr::monotonic_buffer_resource memory(storage.data(), storage.size());
        std::pmr::vector<std::byte> bytes(sizeof parameters + tuning_.frame_table_bytes(), &memory);
        write_table(bytes.data() + sizeof parameters, arguments, frames);
        const std::pmr::vector<ir::Plane> loads = from_item(arguments.loads, items.first, memory);
        const std::pmr::vector<ir::Plane> outputs = from_item(arguments.outputs, items.first, memory);
        ir::Arguments part = arguments;
        part.batch = items.count;
        part.loads = loads;
        part.outputs = outputs;
        Function kernel = loaded(tiles.is_unfused ? Variant::unfused : usual).run;
        const auto launch_pass = [&](bool is_first, int64_t blocks) {
            parameters.is_first_pass = is_first ? 1 : 0;
            std::memcpy(bytes.data(), &parameters, sizeof parameters);
            launch(backend, part, geometry, {kernel, items.count * blocks, gpu::resize_threads, tiles.shared_bytes},
                   bytes, &stage_.input, &arguments.input);
        };
        if (tiles.is_unfused) {
            launch_pass(true, middle_blocks(arguments, bounds));
        }
        launch_pass(false, geometry.blocks);
    }

    const ir::ResizeStage& stage_;
    ResizeTuning tuning_;
    std::unique_ptr<ResizeKernel> in_pairs_;
    int total_bytes_ = total_bytes(stage_);
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::ResizeStage& stage) {
    return std::make_unique<ResizeKernel>(gpu, stage, ResizeTuning(stage, false));
}

}  // namespace pixfuse::cuda
