// The grid of cuda/histogram/kernel.cuh, and how its counters fit shared memory.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "cuda/codegen/generate.hpp"
#include "cuda/codegen/statements.hpp"
#include "cuda/launch/traversal.hpp"
#include "cuda/launch/upload.hpp"
#include "cuda/stencil/launch.hpp"

namespace pixfuse::cuda {
namespace {

using fmt::format;
using std::int64_t;

constexpr int counter_bytes = 4;

/// One for each lane, for what is not selected.
constexpr int spare_counters = 32;

Cost cost_of(const ir::HistogramStage& stage) {
    Cost cost(stage, {}, !stage.items.are_regions && !stage.stencil.is_used);
    for (const ir::HistogramStage::Channel& channel : stage.channels) {
        cost.add_gathered(stage.prologue[channel.bin].dtype);
    }
    return cost;
}

Tuning tune(const ir::HistogramStage& stage, Variant variant) {
    if (stage.stencil.is_used) {
        return tune_stencil(stage, {}, cost_of(stage), variant);
    }
    const bool boxes = stage.items.are_regions;
    const Tuner tuner{stage, {}, cost_of(stage), boxes ? Mode::shifted : mode_of(variant), boxes};
    Tuning tuning = tuner.in_groups();
    if (const std::optional<Tuning> tiles = tuner.in_tiles(tuning); tiles && !boxes) {
        return *tiles;
    }
    // Many counters leave room for only one block, which should then be a full one.
    const bool many_bins = tuner.cost.narrowest_bytes > 1;
    const int held = tuner.cost.held_bytes * tuning.group;
    const int arithmetic = tuner.cost.arithmetic;
    tuning.threads = held <= 48 && arithmetic <= (many_bins ? 64 : 32) ? 1024
                     : held <= 96 && arithmetic <= 256                 ? 512
                                                                       : 256;
    return tuner.unrolled(tuning, tuning.threads == 1024 && arithmetic > 32 ? 2 : 8);
}

std::string counting_members(const ir::HistogramStage& stage) {
    std::string counts;
    std::string lookups;
    for (int i = 0; i < std::ssize(stage.channels); ++i) {
        const auto [bin, mask, table] = stage.channels[i];
        counts += format("        counters.add(values.v{}, {}, {});\n", bin, mask_of(mask, true), i);
        lookups += table < 0 ? "" : format("        if (channel == {}) return table{}[counter];\n", i, table);
    }
    return format(R"(    static constexpr int channels = {};
    static constexpr bool has_byte_values = {}, bins_afterwards = {};

    template <int N>
    static __forceinline__ void count(const Counters& counters, const Values<N>& values, u32 skipped) {{
{}    }}

    static __forceinline__ u32 bin_of(u32 counter, u32 channel) {{
{}        return counter;
    }}
)",
                  stage.channels.size(), cost_of(stage).narrowest_bytes == 1, stage.channels.front().table >= 0, counts,
                  lookups);
}

class HistogramKernel final : public ir::KernelFor<ir::HistogramArguments, TraversalKernel> {
public:
    HistogramKernel(const Gpu& gpu, const ir::HistogramStage& stage)
        : KernelFor(gpu, stage, {}, traversal_variants(stage), [&](Variant variant) { return tune(stage, variant); }),
          stage_(stage) {}

    [[nodiscard]] std::size_t scratch_for(const ir::HistogramArguments& arguments) const override {
        return boxes_bytes(arguments.regions);
    }

    void run_on(ir::Backend& backend, const ir::HistogramArguments& arguments) const override {
        const int64_t pixels = arguments.height * arguments.width;
        if (arguments.batch == 0 || pixels == 0) {
            return;
        }
        Traversal traversal = start(arguments, arguments.height);
        gpu::Geometry& geometry = traversal.geometry;
        const Loaded& kernel = loaded(traversal.variant);

        // Each slice reads every pixel, so there are as few as can be.
        const int64_t bins = stage_.channels.front().table < 0 ? arguments.bins : 256;
        const int64_t room = max_shared_bytes() / counter_bytes - spare_counters;
        const int64_t all = bins * std::ssize(stage_.channels);
        const int64_t counters = divide_up(all, divide_up(all, room - (gpu::padded_slot(room) - room)));
        const int64_t slots = gpu::padded_slot(counters);
        geometry.bins = bins;
        geometry.slice_counters = counters;
        geometry.slices = divide_up(all, counters);

        const int64_t items = arguments.batch * geometry.slices;
        const int full = tuning(traversal.variant).threads;
        const int per_multiprocessor = static_cast<int>(
            std::min<int64_t>({kernel.occupancy, 2048 / full, std::max<int64_t>(room / (slots + 512), 1)}));
        const int64_t wanted = gather_in_few_blocks(traversal, arguments, items, per_multiprocessor * full, full);
        // A block clears and merges all its counters, so it should have more pixels than those. They count in 32 bits.
        const auto own_pixels = static_cast<int64_t>(share_of_image(arguments) * static_cast<double>(pixels));
        const int64_t blocks = std::max(std::min(wanted, own_pixels / bins), divide_up(pixels, int64_t{1} << 31));
        traversal.threads = std::max(traversal.threads, power_of_two_within(counters / 16, 32, full));
        const int64_t fitting = room * traversal.threads / (int64_t{per_multiprocessor} * full) / (slots + 16);
        const int copies =
            power_of_two_within(std::min(own_pixels / blocks / bins / (items < many_items ? 1 : 4), fitting), 1, 32);
        geometry.copy_bits = std::countr_zero(static_cast<unsigned>(copies));
        share(traversal, blocks);
        launch_items(backend, arguments, traversal, items,
                     static_cast<int>(counter_bytes * (slots * copies + spare_counters)), false);
    }

private:
    [[nodiscard]] std::string source(Variant variant) const override {
        StageText text(stage_, tuning(variant));
        text.items = stage_.items;
        text.members = counting_members(stage_);
        return text.add_stores({}).source("histogram/kernel.cuh",
                                          entry_point(format("histogram_kernel<Stage, {}>", text.traversal())));
    }

    /// The rest is for tables, tiles and the row of a narrow stencil.
    [[nodiscard]] int max_shared_bytes() const override {
        return gpu().max_shared_bytes - table_bytes(stage_) -
               (tuning(Variant::aligned).tile_width != 0 ? 30 * 1024 : 0) -
               (stage_.stencil.is_used ? 8 * gpu::narrow_stencil_threads : 0);
    }

    const ir::HistogramStage& stage_;
};

}  // namespace

std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::HistogramStage& stage) {
    return std::make_unique<HistogramKernel>(gpu, stage);
}

}  // namespace pixfuse::cuda
