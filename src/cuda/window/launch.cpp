// The shape and the grid of kernel.cuh.

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "cuda/codegen/generate.hpp"
#include "cuda/codegen/statements.hpp"
#include "cuda/launch/compiled.hpp"
#include "cuda/window/parameters.hpp"

namespace pixfuse::cuda {
namespace {

using ir::WindowMethod;
using std::int64_t;

/// Of a thread: for the results that wait for the stage's prologue, and for the cells of one pass. With half as many
/// results, a multiprocessor holds 512 threads, which is worth more than the longest run.
constexpr int max_result_words = 96;
constexpr int max_pass_words = 48;

/// So that two blocks fit a multiprocessor that has the most.
constexpr int max_cell_bytes = 108 * 1024;

struct WindowTuning {
    WindowTuning(const ir::WindowStage& stage, int shared_bytes) {
        // A wide window's margin should be no more than half of a block's columns.
        tuning.threads = stage.compiled_size.width == 0 ? 512 : 128;
        static_bytes = 4 * gpu::max_input_rows + table_bytes(stage) + table_bytes(stage.input) +
                       total_bytes(stage) * tuning.threads / 32 + 1024;
        const int budget = std::min(shared_bytes - static_bytes, max_cell_bytes);

        const int result_words = pixel_bytes(stage) / 4;
        const int plane = plane_bytes(stage);
        const auto bytes_for = [&](int run) { return plane * tuning.threads * (run + 1); };
        int& run = tuning.group;
        for (run = 8; run > 1; run /= 2) {
            if (run * result_words <=
                    (stage.compiled_size.width != 0 && run < 8 ? max_result_words : max_result_words / 2) &&
                bytes_for(run) <= budget) {
                break;
            }
        }
        int most = std::max(std::min(budget / bytes_for(run), 4 * max_pass_words / (plane * run)), 1);
        // By differences, each window's centre waits in a register beside its sum. SSIM of u8 x 3 at 4K takes 261 us
        // with the four planes of a channel in each pass, and 300 us with six, which spill. The fifth is a mask's.
        most = stage.by_differences() ? std::min(most, 5) : most;
        pass_planes = static_cast<int>(divide_up(stage.planes(), divide_up(stage.planes(), most)));
        cell_bytes = pass_planes * bytes_for(run);
        // One shape serves both variants, so this is for the shifted one.
        tuning.staged_bytes = bytes_to_stage(stage, stage.stores, tuning, shared_bytes - cell_bytes - static_bytes);
        // Several planes of a wide window leave no registers for it, and narrow stores lose little without it.
        if (stage.compiled_size.width == 0 && stage.planes() > 1 && tuning.staged_bytes <= 32 &&
            size_of(stage.outputs.front().dtype) == 1) {
            tuning.staged_bytes = 0;
        }
        cell_bytes += tuning.staged_bytes * tuning.threads;
        const bool light = run * (result_words + pass_planes * plane / 4) <= 32 && stage.accumulators.size() <= 2 &&
                           (stage.compiled_size.width != 0 || stage.planes() == 1);
        resident_threads = light ? 1024 : (run * result_words <= max_result_words / 2 ? 512 : 0);
    }

    /// What a cell in shared memory holds for each plane.
    static int plane_bytes(const ir::WindowStage& stage) {
        switch (stage.method()) {
            case WindowMethod::weighted:
                return size_of(stage.input.dtype);
            case WindowMethod::exact:
                return 4 * size_of(stage.input.dtype) * (stage.has_deviation() ? 2 : 1);
            case WindowMethod::pivoted:
                break;
        }
        return stage.has_deviation() ? 24 : 8;
    }

    /// Of the window's results and the loads beside them.
    static int pixel_bytes(const ir::Stage& stage) {
        int bytes = 0;
        for (const ir::Instruction& instruction : stage.prologue) {
            const bool is_input =
                instruction.opcode == ir::Opcode::neighbourhood || instruction.opcode == ir::Opcode::load;
            bytes += is_input ? size_of(instruction.dtype) : 0;
        }
        return bytes;
    }

    /// Its group is a run.
    Tuning tuning;
    int pass_planes = 1;
    /// With those of the staged stores.
    int cell_bytes = 0;
    int static_bytes = 0;
    /// The threads that a multiprocessor should have registers for.
    int resident_threads = 0;
};

class WindowKernel final : public ir::KernelFor<ir::WindowArguments, CompiledKernel> {
public:
    WindowKernel(const Gpu& gpu, const ir::WindowStage& stage, const WindowTuning& tuned)
        : KernelFor(gpu, stage, stage.stores, {Variant::aligned, Variant::shifted},
                    [&](Variant) { return tuned.tuning; }),
          stage_(stage),
          tuned_(tuned) {}

    [[nodiscard]] std::size_t scratch_for(const ir::WindowArguments& /*arguments*/) const override {
        return stage_.accumulators.empty() ? 0 : ticket_bytes + std::size_t{ticket_count} * total_bytes_;
    }

    void run_on(ir::Backend& backend, const ir::WindowArguments& arguments) const override {
        if (arguments.batch == 0) {
            return;
        }
        const Loaded& kernel = loaded(variant_for(arguments));
        Parameters parameters;
        gpu::WindowGeometry& window = parameters.window;
        window = window_geometry(arguments);
        const int threads = cut_strips(arguments, window);
        const int cell_bytes = tuned_.cell_bytes / tuned_.tuning.threads *
                               (stage_.compiled_size.width == 0 ? threads : tuned_.tuning.threads);
        const int resident = std::min(kernel.occupancy * tuned_.tuning.threads / threads,
                                      gpu().max_shared_bytes / (cell_bytes + tuned_.static_bytes));
        cut_bands(arguments, int64_t{gpu().info.multiprocessors} * std::max(resident, 1), window);

        gpu::Geometry geometry = geometry_of(arguments);
        const int64_t tiles = std::max(window.tiles, 1U);
        const int64_t most = stage_.accumulators.empty() ? tiles : std::max<int64_t>(ticket_count / arguments.batch, 1);
        geometry.blocks = divide_up(tiles, divide_up(tiles, most));
        if (!stage_.accumulators.empty() && geometry.blocks > 1) {
            add_tickets(backend, arguments, geometry);
        }
        const std::size_t bytes = sizeof window + add_taps(arguments.window, parameters.taps.data());
        launch(backend, arguments, geometry, {kernel.run, arguments.batch * geometry.blocks, threads, cell_bytes},
               std::as_bytes(std::span(&parameters, 1)).first(bytes), &stage_.input, &arguments.input);
    }

private:
    struct Parameters {
        gpu::WindowGeometry window;
        std::array<std::byte, sizeof(ir::WindowTaps)> taps;
    };

    [[nodiscard]] std::string source(Variant variant) const override {
        constexpr std::array methods{"weighted", "exact", "pivoted"};
        const std::string planes =
            each(stage_.input.planes, [&](int i) { return fmt::format("values.v{}[0], ", stage_.input.planes[i]); });
        const std::string window = fmt::format(
            R"(struct Config {{
    using Sample = {};
    using Result = {};
    static constexpr WindowMethod method = WindowMethod::{};
    static constexpr bool has_deviation = {}, by_differences = {};
    static constexpr int height = {}, width = {}, planes = {}, pass_planes = {};
    static __forceinline__ Several<Sample, planes> planes_of(const input::Stage::Values<1>& values) {{
        return {{{{{}}}}};
    }}
}};

extern "C" __global__ void __launch_bounds__(Stage::threads, {})
run(const __grid_constant__ WindowParameters<Stage, input::Stage, Config> p) {{ window_kernel(p); }}
)",
            name_of(stage_.input.dtype), name_of(stage_.result_dtype()),
            methods.at(static_cast<std::size_t>(stage_.method())), stage_.has_deviation(), stage_.by_differences(),
            stage_.compiled_size.height, stage_.compiled_size.width, stage_.planes(), tuned_.pass_planes, planes,
            std::max(tuned_.resident_threads / tuned_.tuning.threads, 1));
        StageText text(stage_, tuned_.tuning);
        text.tuning.mode = mode_of(variant);
        return text.add_stores(stage_.stores).add_totals(stage_).source("window/kernel.cuh", window, &stage_.input);
    }

    [[nodiscard]] int max_shared_bytes() const override { return tuned_.cell_bytes; }

    [[nodiscard]] gpu::WindowGeometry window_geometry(const ir::WindowArguments& arguments) const {
        const auto [height, width] = arguments.window.size;
        const auto [top, left] = arguments.margin();
        const int area = height * width;
        gpu::WindowGeometry window{1.0 / area, 1 / static_cast<float>(area), area, height, width, top, left, 0, 0, 0, 0,
                                   0};
        // This balances the rows that are read once for all the runs against those that each reads for itself.
        const int run = tuned_.tuning.group;
        window.pivot_runs = std::min(static_cast<int>(std::sqrt(2 * height / run)), height / run - 1);
        return window;
    }

    /// Small blocks wait least at their barriers, so a strip is only some windows wide. Returns the threads of a block.
    int cut_strips(const ir::WindowArguments& arguments, gpu::WindowGeometry& window) const {
        // Stores should fill whole sectors, and totals need only whole runs.
        const int64_t alignment = stage_.stores.empty() ? tuned_.tuning.group : 16;
        const int64_t threads =
            std::clamp<int64_t>(divide_up(int64_t{6} * window.width, 128) * 128, 128, tuned_.tuning.threads);
        const int64_t widest = (threads - (window.width - 1)) / alignment * alignment;
        const int64_t width = std::max<int64_t>(arguments.width, 1);
        window.strip_columns = divide_up(divide_up(width, divide_up(width, widest)), alignment) * alignment;
        window.strips = divide_up(arguments.width, window.strip_columns);
        return static_cast<int>(divide_up(window.strip_columns + window.width - 1, 32) * 32);
    }

    /// As tall as they can be while their tiles make whole waves of `resident` blocks.
    void cut_bands(const ir::WindowArguments& arguments, int64_t resident, gpu::WindowGeometry& window) const {
        const int run = tuned_.tuning.group;
        const int64_t strips = arguments.batch * std::max(window.strips, 1U);
        const int64_t height = std::max<int64_t>(arguments.height, 1);
        const int64_t waves = divide_up(strips * divide_up(height, gpu::max_band_rows), resident);
        window.band_rows = divide_up(divide_up(height, waves * resident / strips), run) * run;
        window.tiles = window.strips * divide_up(arguments.height, window.band_rows);
    }

    /// Returns their bytes, with the padding after them.
    std::size_t add_taps(const ir::WindowSpec& spec, std::byte* taps) const {
        std::size_t bytes = 0;
        const auto add = [&](const ir::WindowTaps::Taps& all, int side) {
            for (const double tap : std::span(all).first(gpu::tap_count(side))) {
                const auto narrow = static_cast<float>(tap);
                const int size = size_of(stage_.input.dtype);
                std::memcpy(taps + bytes, size == sizeof tap ? static_cast<const void*>(&tap) : &narrow, size);
                bytes += size;
            }
        };
        if (stage_.method() == WindowMethod::weighted) {
            const ir::WindowTaps all(spec, stage_.input.dtype);
            add(all.vertical, stage_.compiled_size.height);
            add(all.horizontal, stage_.compiled_size.width);
        }
        return std::max<std::size_t>((bytes + 7) / 8 * 8, 8);
    }

    const ir::WindowStage& stage_;
    WindowTuning tuned_;
    int total_bytes_ = total_bytes(stage_);
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::WindowStage& stage) {
    return std::make_unique<WindowKernel>(gpu, stage, WindowTuning(stage, gpu.max_shared_bytes));
}

}  // namespace pixfuse::cuda
