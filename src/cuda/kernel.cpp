// The grid of each sweep: how many blocks share the work, and what passes between them.

#include "cuda/kernel.hpp"

#include <algorithm>
#include <bit>

#include "cuda/compiled.hpp"
#include "cuda/regions.hpp"
#include "cuda/resample.hpp"
#include "cuda/window.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Arguments;
using ir::Sweep;
using std::int64_t;

/// Keeps a thread's index, and its step through the rows, well inside 32 bits.
constexpr int64_t max_threads_of_item = int64_t{1} << 27;

int64_t power_of_two_from(int64_t value) {
    return static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

/// Kernels that take the pixels of each item by kernels/walk.cuh or kernels/tile_walk.cuh.
class WalkingKernel : public CompiledKernel {
public:
    using CompiledKernel::CompiledKernel;

protected:
    struct Walk {
        /// The threads that one pass over an item would keep busy, with a group each.
        int64_t groups;
        int threads;
    };

    /// Fills in `groups`: for tiles, it is the tiles in a row.
    [[nodiscard]] Walk start_walk(gpu::Geometry& geometry, Variant variant, int64_t rows) const {
        const auto [group, unroll, threads, across, down, mode, run, has_head] = tuning(variant);
        if (across != 0) {
            geometry.groups = divide_up(geometry.width / group, across);
            const int64_t tiles = geometry.groups * divide_up(rows / group, down);
            const int64_t edge =
                rows < group || geometry.width < static_cast<unsigned>(group) ? rows * geometry.width : 1;
            return {std::max(tiles * threads * unroll, edge), threads};
        }

        geometry.groups =
            std::max<int64_t>(int64_t{geometry.width} - (has_head ? group - 1 : 0), 0) / group / run * run;
        const int64_t groups = rows * std::max<int64_t>({geometry.groups, geometry.width - geometry.groups * group, 1});
        return {std::max<int64_t>(groups, 1),
                static_cast<int>(std::clamp<int64_t>(power_of_two_from(divide_up(groups, unroll)), 32, threads))};
    }

    void share_walk(gpu::Geometry& geometry, Variant variant, int64_t blocks, int threads) const {
        geometry.blocks = std::clamp<int64_t>(blocks, 1, max_threads_of_item / threads);
        const int64_t step = int64_t{geometry.blocks} * (tuning(variant).tile_across != 0 ? 1 : threads);
        geometry.step_rows = step / std::max(geometry.groups, 1U);
        geometry.step_groups = step % std::max(geometry.groups, 1U);
    }

    /// Blocks that each leave totals behind should be few: one for each multiprocessor, and more only as the work
    /// grows.
    [[nodiscard]] int64_t blocks_with_totals(const Walk& walk, const Tuning& tuning, int64_t items,
                                             int per_multiprocessor) const {
        const int64_t full_blocks = divide_up(walk.groups, int64_t{walk.threads} * tuning.unroll);
        const int64_t multiprocessors = gpu().info.multiprocessors;
        const int64_t waves =
            std::clamp<int64_t>(divide_up(items * full_blocks, multiprocessors), 1, per_multiprocessor);
        const int64_t useful =
            full_blocks == 1 || tuning.tile_across != 0 ? full_blocks : divide_up(walk.groups, walk.threads);
        return std::min(useful, std::min<int64_t>(waves * multiprocessors, ticket_count) / items);
    }
};

/// Stores, and totals over images, rows or columns.
class TotalsKernel final : public WalkingKernel {
public:
    using WalkingKernel::WalkingKernel;

    [[nodiscard]] std::size_t scratch_bytes(const Arguments& arguments) const override {
        if (stage().sweep == Sweep::columns) {
            const Strips strips = strips_of(arguments);
            return strips.blocks == 1
                       ? 0
                       : ticket_bytes + arguments.batch * strips.count * strips.blocks * strips.columns * total_bytes_;
        }
        const bool combines = !stage().sinks.empty() && !is_small(arguments);
        return (combines ? ticket_bytes + std::size_t{ticket_count} * total_bytes_ : 0) + regions_bytes(arguments);
    }

    void run(ir::Backend& backend, const Arguments& arguments) const override {
        if (stage().sweep == Sweep::columns) {
            run_columns(static_cast<Backend&>(backend), arguments);
        } else if (stage().sweep == Sweep::rows && arguments.width <= int64_t{32} * tuning(Variant::narrow).group) {
            run_short_rows(static_cast<Backend&>(backend), arguments);
        } else {
            run_items(static_cast<Backend&>(backend), arguments);
        }
    }

private:
    /// One block takes so few pixels sooner than several could combine their totals.
    static bool is_small(const Arguments& arguments) { return arguments.height * arguments.width <= 4096; }

    void run_short_rows(Backend& backend, const Arguments& arguments) const {
        if (arguments.batch * arguments.height == 0) {
            return;
        }
        const Tuning& shape = tuning(Variant::narrow);
        gpu::Geometry geometry = geometry_of(arguments);
        geometry.groups = arguments.width / shape.group;
        const int64_t lanes = power_of_two_from(divide_up(geometry.groups, 2));
        geometry.lane_bits = std::countr_zero(static_cast<std::uint64_t>(lanes));
        geometry.step_rows = lanes / std::max(geometry.groups, 1U);
        geometry.step_groups = lanes % std::max(geometry.groups, 1U);
        geometry.blocks = divide_up(arguments.height, shape.threads / lanes);
        launch(backend, arguments, geometry,
               {loaded(Variant::narrow).run, arguments.batch * geometry.blocks, shape.threads});
    }

    void run_items(Backend& backend, const Arguments& arguments) const {
        const bool each_row = stage().sweep == Sweep::rows;
        const int64_t items = arguments.batch * (each_row ? arguments.height : 1);
        if (items == 0) {
            return;
        }
        const Variant variant = variant_for(arguments);
        const Loaded& kernel = loaded(variant);
        gpu::Geometry geometry = geometry_of(arguments);
        Walk walk = start_walk(geometry, variant, each_row ? 1 : arguments.height);
        if (stage().has_regions) {
            // The boxes' sizes are not known here, but many boxes are usually small, and should all run at once.
            walk.threads = static_cast<int>(std::clamp<int64_t>(
                power_of_two_from(int64_t{512} * gpu().info.multiprocessors / items), 32, walk.threads));
        }
        int64_t blocks = 0;
        if (stage().sinks.empty()) {
            blocks = divide_up(walk.groups, int64_t{walk.threads} * tuning(variant).unroll);
        } else if (!is_small(arguments)) {
            blocks = blocks_with_totals(walk, tuning(variant), items, kernel.occupancy);
        }
        share_walk(geometry, variant, blocks, walk.threads);
        if (!stage().sinks.empty() && geometry.blocks > 1) {
            add_tickets(backend, arguments, geometry);
        }
        launch(backend, arguments, geometry, {kernel.run, items * geometry.blocks, walk.threads});
    }

    struct Strips {
        bool narrow;
        int lane_bits;
        /// The columns of a strip, the strips of an image, and the blocks of a strip.
        int64_t columns, count, blocks;
    };

    [[nodiscard]] Strips strips_of(const Arguments& arguments) const {
        const int64_t height = arguments.height;
        const int64_t width = std::max<int64_t>(arguments.width, 1);
        const bool narrow = width < tuning(Variant::aligned).group;
        const Tuning& shape = tuning(narrow ? Variant::narrow : Variant::aligned);
        const int group = shape.group;
        const int unroll = shape.unroll;
        const int threads = shape.threads;
        // A warp's width, unless the image is narrower, or too short to need the other threads down its rows.
        constexpr int least = 16;
        const int64_t lanes =
            std::min(power_of_two_from(divide_up(width, group)),
                     std::max<int64_t>(least, threads / power_of_two_from(divide_up(height, unroll))));
        const int64_t count = divide_up(width, lanes * group);
        constexpr int per = 1024;
        const int64_t most = std::min<int64_t>(int64_t{gpu().info.multiprocessors} * (per / threads), ticket_count);
        const int64_t blocks =
            std::min(divide_up(height, threads / lanes * unroll), most / std::max<int64_t>(arguments.batch * count, 1));
        return {narrow, std::countr_zero(static_cast<std::uint64_t>(lanes)), lanes * group, count,
                std::max<int64_t>(blocks, 1)};
    }

    void run_columns(Backend& backend, const Arguments& arguments) const {
        gpu::Geometry geometry = geometry_of(arguments);
        if (arguments.batch == 0 || geometry.width == 0) {
            return;
        }
        const Strips strips = strips_of(arguments);
        const Variant variant = strips.narrow ? Variant::narrow : variant_for_columns(arguments);
        const Loaded& kernel = loaded(variant);
        geometry.lane_bits = strips.lane_bits;
        geometry.strips = strips.count;
        geometry.blocks = strips.blocks;
        if (strips.blocks > 1) {
            add_tickets(backend, arguments, geometry);
        }
        launch(backend, arguments, geometry,
               {kernel.run, arguments.batch * strips.count * strips.blocks, tuning(variant).threads});
    }

    int total_bytes_ = total_bytes(stage());
};

class HistogramKernel final : public WalkingKernel {
public:
    using WalkingKernel::WalkingKernel;

    [[nodiscard]] std::size_t scratch_bytes(const Arguments& arguments) const override {
        return regions_bytes(arguments);
    }

    void run(ir::Backend& backend, const Arguments& arguments) const override {
        const int64_t pixels = arguments.height * arguments.width;
        if (arguments.batch == 0 || pixels == 0) {
            return;
        }
        const Variant variant = variant_for(arguments);
        const Loaded& kernel = loaded(variant);
        gpu::Geometry geometry = geometry_of(arguments);
        const Walk walk = start_walk(geometry, variant, arguments.height);

        const int64_t counters = arguments.bins * std::ssize(stage().sinks);
        geometry.slices = divide_up(4 * counters, max_shared_bytes());
        geometry.slice_counters = divide_up(counters, geometry.slices);
        const int64_t fitting = std::max<int64_t>(max_shared_bytes() / 2 / (4 * counters), 1);
        const int per_multiprocessor = fitting > 1 ? std::min(kernel.occupancy, 2) : 1;
        // A block clears and merges all its counters, so it should have at least as many pixels. They count in 32 bits.
        const int64_t blocks = std::max(
            std::min(blocks_with_totals(walk, tuning(variant), arguments.batch * geometry.slices, per_multiprocessor),
                     pixels / arguments.bins),
            divide_up(pixels, int64_t{1} << 31));
        const int64_t copies = std::clamp<int64_t>(pixels / blocks / arguments.bins, 1, std::min<int64_t>(fitting, 32));
        geometry.copy_bits = std::bit_width(static_cast<std::uint64_t>(copies)) - 1;
        share_walk(geometry, variant, blocks, walk.threads);
        launch(static_cast<Backend&>(backend), arguments, geometry,
               {kernel.run, arguments.batch * geometry.blocks * geometry.slices, walk.threads,
                static_cast<int>(4 * geometry.slice_counters << geometry.copy_bits)});
    }

private:
    /// The rest is for tables and tiles.
    [[nodiscard]] int max_shared_bytes() const override {
        return gpu().max_shared_bytes - 2048 * static_cast<int>(stage().tables.size()) -
               (tuning(Variant::aligned).tile_across != 0 ? 30 * 1024 : 0);
    }
};

class IntegralKernel final : public CompiledKernel {
public:
    using CompiledKernel::CompiledKernel;

    [[nodiscard]] std::size_t scratch_bytes(const Arguments& arguments) const override {
        const gpu::Geometry geometry = bands_of(arguments);
        std::size_t bytes = 0;
        for (const ir::Access& table : stage().outputs) {
            bytes += sum_bytes(table.dtype) * gpu::carry_count(geometry) * geometry.items;
        }
        return bytes;
    }

    void run(ir::Backend& given, const Arguments& arguments) const override {
        if (arguments.batch == 0) {
            return;
        }
        auto& backend = static_cast<Backend&>(given);
        const Variant variant = is_narrow(arguments) ? Variant::narrow : variant_for_columns(arguments);
        const Loaded& kernel = loaded(variant);
        const gpu::Geometry geometry = bands_of(arguments);
        const int threads = threads_for(arguments);
        const int64_t planes = geometry.items;
        if (geometry.bands > 1) {
            launch(backend, arguments, geometry,
                   {kernel.sum, planes * (geometry.bands - 1) * geometry.strips, threads});
        }
        if (geometry.bands > 2) {
            launch(backend, arguments, geometry,
                   {kernel.scan, planes * divide_up(arguments.width, 32), std::min(tuning(variant).threads, 512)});
        }
        launch(backend, arguments, geometry, {kernel.run, planes * geometry.bands, threads});
    }

private:
    [[nodiscard]] bool is_narrow(const Arguments& arguments) const {
        return arguments.width < tuning(Variant::aligned).group;
    }

    [[nodiscard]] const Tuning& tuning_for(const Arguments& arguments) const {
        return tuning(is_narrow(arguments) ? Variant::narrow : Variant::aligned);
    }

    /// As few strips as there can be, and all of one width.
    [[nodiscard]] int threads_for(const Arguments& arguments) const {
        const Tuning& shape = tuning_for(arguments);
        const int64_t warps = std::max<int64_t>(divide_up(arguments.width, int64_t{32} * shape.group), 1);
        return static_cast<int>(32 * divide_up(warps, divide_up(warps, shape.threads / 32)));
    }

    [[nodiscard]] gpu::Geometry bands_of(const Arguments& arguments) const {
        gpu::Geometry geometry = geometry_of(arguments);
        const Tuning& shape = tuning_for(arguments);
        const int threads = threads_for(arguments);
        geometry.items = arguments.batch * stage().outputs.front().channels;
        geometry.strips = divide_up(arguments.width, int64_t{threads} * shape.group);
        // Every multiprocessor gets the same number of bands, all at once. A band's sums are at most a sixth of its
        // cells.
        const int64_t least = std::ranges::count(stage().outputs, DType::f32, &ir::Access::dtype) != 0 ? 12 : 6;
        const int64_t round = std::max<int64_t>(gpu().info.multiprocessors / std::max(geometry.items, 1U), 1);
        const int per = std::max(shape.threads, 512);
        const int64_t rounds =
            std::clamp<int64_t>(arguments.height / least / round, 1, std::clamp(per / threads, 1, 16));
        const int64_t rows = std::max(divide_up(arguments.height, rounds * round), least);
        geometry.band_rows = arguments.width == 0 ? std::max<int64_t>(arguments.height, 1) : rows;
        geometry.bands = std::max<int64_t>(divide_up(arguments.height, geometry.band_rows), 1);
        return geometry;
    }
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::Stage& stage) {
    if (stage.source) {
        return (stage.core.kind == ir::CoreKind::window ? make_window_kernel : make_resample_kernel)(gpu, stage);
    }
    switch (stage.sweep) {
        case Sweep::histogram:
            return std::make_unique<HistogramKernel>(gpu, stage);
        case Sweep::integral:
            return std::make_unique<IntegralKernel>(gpu, stage);
        default:
            return std::make_unique<TotalsKernel>(gpu, stage);
    }
}

}  // namespace pixfuse::cuda
