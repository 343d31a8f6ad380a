// The three grids of cuda/scan/kernel.cuh.

#include <fmt/format.h>

#include <algorithm>

#include "cuda/codegen/generate.hpp"
#include "cuda/codegen/statements.hpp"
#include "cuda/launch/compiled.hpp"

namespace pixfuse::cuda {
namespace {

using fmt::format;
using ir::Arguments;
using std::int64_t;

/// The size of the sums that an integral of this dtype is built from.
constexpr int sum_bytes(DType table) { return is_float(table) ? 8 : size_of(table); }

/// A block synchronises twice for each `unroll` rows, so it takes as many as its registers hold.
Tuning tune(const ir::ScanStage& stage, Variant variant) {
    Cost cost(stage, {}, true);
    int cell_bytes = 0;
    for (const ir::Store& sum : stage.sums) {
        cost.add_gathered(stage.prologue[sum.value].dtype);
        cell_bytes += sum_bytes(stage.outputs[sum.output].dtype);
    }
    const int held = cost.held_bytes;
    Tuning tuning{.mode = mode_of(variant)};
    tuning.group = variant == Variant::narrow_image ? 1 : std::min(fit(32, held, 4), fit(96, cell_bytes, 4));
    if (cell_bytes <= 16 && held <= 2 && cost.arithmetic <= 16 && cost.narrow_totals) {
        const bool lightest = cell_bytes == 4 && held == 1 && variant == Variant::aligned;
        tuning.threads = cell_bytes <= 8 ? 1024 : 512;
        tuning.unroll = lightest ? 9 : cell_bytes == 8 ? 3 : 5;
    } else {
        tuning.threads = cell_bytes <= 96 ? 256 : 128;
        tuning.unroll = std::min(fit(64, held * tuning.group, 4), fit(64, cell_bytes, 4));
    }
    for (const ir::Access& table : stage.outputs) {
        tuning.staged_bytes =
            std::max(tuning.staged_bytes, tuning.group * size_of(table.dtype) * (table.packed() ? table.channels : 1));
    }
    return tuning;
}

std::string table_members(const ir::ScanStage& stage) {
    std::string members;
    std::string addends;
    std::string columns;
    std::string calls;
    std::string visits;
    int bytes_before = 0;
    for (const ir::Store& sum : stage.sums) {
        const ir::Access& output = stage.outputs[sum.output];
        const std::string_view type = type_of(stage, sum.value);
        addends += format("values.v{}, ", sum.value);
        visits += format(" f(t{}[{}]);", sum.output, sum.channel);
        if (sum.channel == 0) {
            const std::string table = format("Integral<{}, {}, {}, {}, {}>", type, name_of(output.dtype),
                                             output.pattern == ir::Pattern::row ? output.step : 0,
                                             output.packed() ? output.channels : 1, sum.output);
            members += format("        Lanes<{}, N> t{}[channels];\n", type, sum.output);
            columns += format("        {}::Sum t{}[channels][N];\n", table, sum.output);
            calls += format(
                "            f({0}(), t{1}, [](const auto& addends, int c) {{ return addends.t{1}[c]; }}, "
                "load_count + {1}, {2});\n",
                table, sum.output, bytes_before);
            bytes_before += sum_bytes(output.dtype);
        }
    }
    return format(R"(    static constexpr int channels = {};

    template <int N>
    struct Addends {{
{}        template <class F>
        __forceinline__ void each(F f) {{{} }}
    }};

    template <int N>
    static __forceinline__ Addends<N> addends(const Values<N>& values) {{ return {{{}}}; }}

    template <int N>
    struct Columns {{
{}        template <class F>
        __forceinline__ void each(F f) {{
{}        }}
    }};
)",
                  stage.outputs.front().channels, members, visits, addends, columns, calls);
}

class ScanKernel final : public ir::KernelFor<Arguments, CompiledKernel> {
public:
    ScanKernel(const Gpu& gpu, const ir::ScanStage& stage)
        : KernelFor(gpu, stage, {}, {Variant::aligned, Variant::shifted, Variant::narrow_image},
                    [&](Variant variant) { return tune(stage, variant); }, {"sum", "scan"}),
          stage_(stage) {}

    [[nodiscard]] std::size_t scratch_for(const Arguments& arguments) const override {
        const gpu::Geometry geometry = bands_of(arguments);
        std::size_t bytes = 0;
        for (const ir::Access& table : stage_.outputs) {
            bytes += sum_bytes(table.dtype) * gpu::carry_count(geometry) * geometry.items;
        }
        return bytes;
    }

    void run_on(ir::Backend& backend, const Arguments& arguments) const override {
        if (arguments.batch == 0) {
            return;
        }
        const Variant variant = variant_for_columns(arguments);
        const Loaded& kernel = loaded(variant);
        const gpu::Geometry geometry = bands_of(arguments);
        const int threads = threads_for(arguments);
        if (geometry.bands > 1) {
            launch(backend, arguments, geometry,
                   {kernel.entry_points[0], arguments.batch * (geometry.bands - 1) * geometry.strips, threads});
        }
        if (geometry.bands > 2) {
            launch(backend, arguments, geometry,
                   {kernel.entry_points[1], geometry.items * divide_up(arguments.width, 32),
                    std::min(tuning(variant).threads, 512)});
        }
        launch(backend, arguments, geometry, {kernel.run, arguments.batch * geometry.bands, threads});
    }

private:
    [[nodiscard]] std::string source(Variant variant) const override {
        StageText text(stage_, tuning(variant));
        text.members = table_members(stage_);
        return text.source("scan/kernel.cuh", entry_point("sum_bands<Stage>", "sum") +
                                                  entry_point("scan_bands<Stage>", "scan") +
                                                  entry_point("write_bands<Stage>"));
    }

    /// As few strips as there can be, and all of one width.
    [[nodiscard]] int threads_for(const Arguments& arguments) const {
        const Tuning& shape = tuning_for_columns(arguments);
        const int64_t warps = std::max<int64_t>(divide_up(arguments.width, int64_t{32} * shape.group), 1);
        return static_cast<int>(32 * divide_up(warps, divide_up(warps, shape.threads / 32)));
    }

    [[nodiscard]] gpu::Geometry bands_of(const Arguments& arguments) const {
        gpu::Geometry geometry = geometry_of(arguments);
        const Tuning& shape = tuning_for_columns(arguments);
        const int threads = threads_for(arguments);
        geometry.items = arguments.batch * stage_.outputs.front().channels;
        geometry.strips = divide_up(arguments.width, int64_t{threads} * shape.group);
        // Every multiprocessor gets the same number of bands, all at once. A band's sums are at most a sixth of its
        // cells.
        const int64_t least = std::ranges::count(stage_.outputs, DType::f32, &ir::Access::dtype) != 0 ? 12 : 6;
        const int64_t round = std::max<int64_t>(gpu().info.multiprocessors / std::max<int64_t>(arguments.batch, 1), 1);
        // Threads that take a pixel each are light, and it takes more of them to keep memory busy.
        const int resident = std::max(shape.threads, shape.group == 1 ? 1024 : 512);
        const int64_t rounds =
            std::clamp<int64_t>(arguments.height / least / round, 1, std::clamp(resident / threads, 1, 16));
        const int64_t rows = std::max(divide_up(arguments.height, rounds * round), least);
        geometry.band_rows = arguments.width == 0 ? std::max<int64_t>(arguments.height, 1) : rows;
        geometry.bands = std::max<int64_t>(divide_up(arguments.height, geometry.band_rows), 1);
        return geometry;
    }

    const ir::ScanStage& stage_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::ScanStage& stage) {
    return std::make_unique<ScanKernel>(gpu, stage);
}

}  // namespace pixfuse::cuda
