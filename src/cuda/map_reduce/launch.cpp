#include "cuda/map_reduce/launch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cuda/codegen/generate.hpp"
#include "cuda/launch/upload.hpp"
#include "cuda/stencil/launch.hpp"

namespace pixfuse::cuda {
namespace {

using std::int64_t;

/// The most small blocks that leave totals behind.
constexpr int64_t max_small_blocks = 8192;

/// Many small blocks, each with one step to take, beat a few that loop: 1,470 us against 2,400 for a 16384^2
/// `rect_std`.
Tuning tune_stores(const Tuner& tuner, Variant variant) {
    Tuning tuning = tuner.in_groups();
    tuning.threads = 128;
    // Whole words gain nothing from shifting: lanes that take one each are coalesced at any alignment.
    if (variant == Variant::shifted && tuner.cost.all_planes_of_words) {
        tuning.mode = Mode::spaced;
        tuning.run_of_groups = 32;
        tuning.group = std::min(fit(256, tuner.cost.held_bytes, 4), fit(max_unrolled_cost, tuner.cost.arithmetic, 4));
    }
    return tuner.unrolled(tuning, 4, 32);
}

Tuning tune(const ir::MapReduceStage& stage, Variant variant) {
    if (stage.stencil.is_used) {
        return tune_stencil(stage, stage.stores, Cost(stage, stage.stores, false), variant);
    }
    const bool boxes = stage.items.are_regions;
    const Tuner tuner{stage, stage.stores, Cost(stage, stage.stores, !boxes), boxes ? Mode::shifted : mode_of(variant),
                      boxes};
    if (const std::optional<Tuning> tiles = tuner.in_tiles(groups_for_totals(tuner)); tiles && !boxes) {
        return *tiles;
    }
    return stage.accumulators.empty() ? tune_stores(tuner, variant) : tune_totals(tuner);
}

class MapReduceKernel final : public ir::KernelFor<ir::ItemArguments, ReduceKernel> {
public:
    MapReduceKernel(const Gpu& gpu, const ir::MapReduceStage& stage)
        : KernelFor(gpu, stage, stage.stores, traversal_variants(stage),
                    [&](Variant variant) { return tune(stage, variant); }),
          stage_(stage) {}

    [[nodiscard]] std::size_t scratch_for(const ir::ItemArguments& arguments) const override {
        return boxes_bytes(arguments.regions) + totals_bytes(arguments.batch, arguments.height * arguments.width);
    }

    void run_on(ir::Backend& backend, const ir::ItemArguments& arguments) const override {
        run_items(backend, arguments, arguments.batch, arguments.height);
    }

private:
    [[nodiscard]] std::string source(Variant variant) const override {
        StageText text(stage_, tuning(variant));
        text.items = stage_.items;
        return text.add_stores(stage_.stores)
            .add_totals(stage_)
            .source("map_reduce/kernel.cuh",
                    entry_point(fmt::format("map_reduce_kernel<Stage, {}, false>", text.traversal())));
    }

    [[nodiscard]] int max_shared_bytes() const override {
        const auto bytes = [&](Variant variant) { return tuning(variant).threads * tuning(variant).staged_bytes; };
        return std::max(bytes(Variant::aligned), bytes(Variant::shifted));
    }

    const ir::MapReduceStage& stage_;
};

}  // namespace

Tuning groups_for_totals(const Tuner& tuner) {
    const Cost& cost = tuner.cost;
    return tuner.in_groups(cost.accumulators > 1 ? std::min(fit(80, cost.held_bytes, 16), 16 / cost.narrowest_bytes)
                                                 : 1);
}

/// Every thread pays for merging its totals, so there are few, each with many loads in flight.
Tuning tune_totals(const Tuner& tuner) {
    const Cost& cost = tuner.cost;
    Tuning tuning = groups_for_totals(tuner);
    const bool light =
        cost.total_bytes <= 160 && cost.held_bytes * tuning.group <= 128 && cost.arithmetic * tuning.group <= 768;
    tuning.threads = light ? 512 : 32 * fit(16 * 1024, cost.total_bytes, 8);
    return tuner.unrolled(tuning, 8);
}

std::size_t ReduceKernel::totals_bytes(int64_t items, int64_t pixels) const {
    const int64_t partials = most_partials(items, pixels);
    return partials != 0 ? ticket_bytes + partials * total_bytes_ : 0;
}

int64_t ReduceKernel::most_partials(int64_t items, int64_t pixels) const {
    // One block takes so few pixels sooner than several could combine their totals.
    constexpr int64_t few_pixels = 4096;
    if (total_bytes_ == 0 || pixels <= few_pixels || items > ticket_count) {
        return 0;
    }
    return items < many_items ? ticket_count : std::min(items * divide_up(pixels, few_pixels), max_small_blocks);
}

void ReduceKernel::run_items(ir::Backend& backend, const ir::ItemArguments& arguments, int64_t items,
                             int64_t rows) const {
    if (items == 0) {
        return;
    }
    Traversal traversal = start(arguments, rows);
    const Tuning& shape = tuning(traversal.variant);
    if (total_bytes_ == 0) {
        share(traversal, divide_up(traversal.groups, int64_t{traversal.threads} * shape.unroll));
    } else {
        const Loaded& kernel = loaded(traversal.variant);
        const int resident = items < many_items ? kernel.occupancy * shape.threads : kernel.resident_threads;
        const int64_t blocks = gather_in_few_blocks(traversal, arguments, items, resident, small_block);
        share(traversal, std::min(blocks, most_partials(items, rows * arguments.width) / items));
    }
    launch_items(backend, arguments, traversal, items, traversal.threads * shape.staged_bytes, total_bytes_ != 0);
}

std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::MapReduceStage& stage) {
    return std::make_unique<MapReduceKernel>(gpu, stage);
}

}  // namespace pixfuse::cuda
