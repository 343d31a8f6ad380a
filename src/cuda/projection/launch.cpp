// The totals of rows, which are the items of map_reduce/kernel.cuh, and those of columns, by columns.cuh.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "cuda/codegen/generate.hpp"
#include "cuda/codegen/statements.hpp"
#include "cuda/map_reduce/launch.hpp"

namespace pixfuse::cuda {
namespace {

using fmt::format;
using ir::Arguments;
using std::int64_t;

/// The groups of a row that still takes less than a warp, and of each of its lanes.
constexpr int64_t short_row_groups = 96;
constexpr int64_t short_row_lane_groups = 3;

Tuning tune_rows(const ir::ProjectionStage& stage, Variant variant) {
    const Tuner tuner{stage, {}, Cost(stage, {}, false), mode_of(variant)};
    return variant == Variant::short_rows ? tuner.unrolled(groups_for_totals(tuner), 1) : tune_totals(tuner);
}

class RowsKernel final : public ir::KernelFor<Arguments, ReduceKernel> {
public:
    RowsKernel(const Gpu& gpu, const ir::ProjectionStage& stage)
        : KernelFor(gpu, stage, {}, {Variant::aligned, Variant::shifted, Variant::short_rows},
                    [&](Variant variant) { return tune_rows(stage, variant); }),
          stage_(stage) {}

    [[nodiscard]] std::size_t scratch_for(const Arguments& arguments) const override {
        return totals_bytes(arguments.batch * arguments.height, arguments.width);
    }

    void run_on(ir::Backend& backend, const Arguments& arguments) const override {
        const int64_t rows = arguments.batch * arguments.height;
        if (rows != 0 && arguments.width <= short_row_groups * tuning(Variant::short_rows).group) {
            run_short_rows(backend, arguments);
        } else {
            run_items(backend, {arguments}, rows, 1);
        }
    }

private:
    [[nodiscard]] std::string source(Variant variant) const override {
        StageText text(stage_, tuning(variant));
        text.add_stores({}).add_totals(stage_);
        return variant == Variant::short_rows
                   ? text.source("projection/short_rows.cuh", entry_point("short_rows_kernel<Stage>"))
                   : text.source("map_reduce/kernel.cuh", entry_point("map_reduce_kernel<Stage, RowTraversal, true>"));
    }

    void run_short_rows(ir::Backend& backend, const Arguments& arguments) const {
        const Tuning& shape = tuning(Variant::short_rows);
        gpu::Geometry geometry = geometry_of(arguments);
        geometry.groups = gpu::overlapping_groups(arguments.width, shape.group);
        const int lanes = power_of_two_from(divide_up(geometry.groups, short_row_lane_groups));
        geometry.lane_bits = std::countr_zero(static_cast<unsigned>(lanes));
        geometry.step_outer = lanes / std::max(geometry.groups, 1U);
        geometry.step_inner = lanes % std::max(geometry.groups, 1U);
        geometry.blocks = divide_up(arguments.height, shape.threads / lanes);
        launch(backend, arguments, geometry,
               {loaded(Variant::short_rows).run, arguments.batch * geometry.blocks, shape.threads});
    }

    const ir::ProjectionStage& stage_;
};

/// Each column of a group has its own totals, in registers and then in the shared memory that tables leave.
Tuning tune_columns(const ir::ProjectionStage& stage, Variant variant) {
    const Tuner tuner{stage, {}, Cost(stage, {}, false), mode_of(variant), true};
    const int totals = tuner.cost.total_bytes;
    Tuning tuning = tuner.in_groups();
    tuning.group = std::min(tuning.group, fit(256, totals, 8));
    tuning.threads = std::max(fit(stage.tables.size() < 8 ? 32 * 1024 : 16 * 1024, totals * tuning.group, 256), 32);
    return tuner.unrolled(tuning, 8, 64);
}

/// What takes one lane of several rows' values.
std::string column_members(const ir::Stage& stage, const std::vector<ir::Value>& results) {
    return format(
        R"(    template <int N, int R>
    static __forceinline__ Values<R> column(const Values<N> (&rows)[R], int i) {{
        return {{
{}        }};
    }}

)",
        each(results, [&](int i) {
            return format(
                "            Lanes<{}, R>::from([&](int row) PIXFUSE_INLINE {{ return rows[row].v{}.piece(i); }}),\n",
                type_of(stage, results[i]), results[i]);
        }));
}

/// Of a multiprocessor. More would only leave more totals to merge.
constexpr int max_resident_threads = 1024;

class ColumnsKernel final : public ir::KernelFor<Arguments, CompiledKernel> {
public:
    ColumnsKernel(const Gpu& gpu, const ir::ProjectionStage& stage)
        : KernelFor(gpu, stage, {}, {Variant::aligned, Variant::shifted, Variant::narrow_image},
                    [&](Variant variant) { return tune_columns(stage, variant); }),
          stage_(stage) {}

    [[nodiscard]] std::size_t scratch_for(const Arguments& arguments) const override {
        const Strips strips = strips_of(arguments, max_resident_threads);
        return strips.blocks == 1
                   ? 0
                   : ticket_bytes + arguments.batch * strips.count * strips.blocks * strips.columns * total_bytes_;
    }

    void run_on(ir::Backend& backend, const Arguments& arguments) const override {
        if (arguments.batch == 0 || arguments.width == 0) {
            return;
        }
        const Variant variant = variant_for_columns(arguments);
        const Loaded& kernel = loaded(variant);
        const int threads = tuning(variant).threads;
        const Strips strips = strips_of(arguments, std::min(kernel.occupancy * threads, max_resident_threads));
        gpu::Geometry geometry = geometry_of(arguments);
        geometry.lane_bits = strips.lane_bits;
        geometry.strips = strips.count;
        geometry.blocks = strips.blocks;
        if (strips.blocks > 1) {
            add_tickets(backend, arguments, geometry);
        }
        launch(backend, arguments, geometry, {kernel.run, arguments.batch * strips.count * strips.blocks, threads});
    }

private:
    [[nodiscard]] std::string source(Variant variant) const override {
        StageText text(stage_, tuning(variant));
        text.members = column_members(stage_, text.results);
        return text.add_totals(stage_).source("projection/columns.cuh", entry_point("columns_kernel<Stage>"));
    }

    struct Strips {
        int lane_bits;
        /// The columns of a strip, the strips of an image, and the blocks of a strip.
        int64_t columns, count, blocks;
    };

    [[nodiscard]] Strips strips_of(const Arguments& arguments, int resident_threads) const {
        const int64_t height = arguments.height;
        const int64_t width = std::max<int64_t>(arguments.width, 1);
        const Tuning& shape = tuning_for_columns(arguments);
        // Narrow strips leave less to merge, and wide ones read memory better, which counts for more in a large image.
        // Transposed loads want a warp to go down the rows. An image that is too short to need all the threads down its
        // rows has wider strips still.
        const int usual_lanes = shape.column_major ? 4 : arguments.batch * height * width < int64_t{32} << 20 ? 16 : 32;
        const int layers = power_of_two_from(divide_up(height, shape.unroll));
        const int lanes =
            std::min(power_of_two_from(divide_up(width, shape.group)), std::max(usual_lanes, shape.threads / layers));
        const int64_t columns = int64_t{lanes} * shape.group;
        const int64_t count = divide_up(width, columns);
        const int64_t most = std::min<int64_t>(int64_t{gpu().info.multiprocessors} * (resident_threads / shape.threads),
                                               2 * ticket_count);
        const int64_t blocks = std::min(divide_up(height, int64_t{shape.threads / lanes} * shape.unroll),
                                        most / std::max<int64_t>(arguments.batch * count, 1));
        return {std::countr_zero(static_cast<unsigned>(lanes)), columns, count, std::max<int64_t>(blocks, 1)};
    }

    const ir::ProjectionStage& stage_;
    int total_bytes_ = total_bytes(stage_);
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::ProjectionStage& stage) {
    if (stage.lines == ir::ProjectionStage::Lines::rows) {
        return std::make_unique<RowsKernel>(gpu, stage);
    }
    return std::make_unique<ColumnsKernel>(gpu, stage);
}

}  // namespace pixfuse::cuda
