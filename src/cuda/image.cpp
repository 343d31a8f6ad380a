// The grid of kernels/image.cuh.

#include <algorithm>
#include <bit>

#include "cuda/regions.hpp"
#include "cuda/sweeps.hpp"
#include "cuda/walking.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Arguments;
using std::int64_t;

/// The groups of a row that still takes less than a warp, and of each of its lanes.
constexpr int64_t short_row_groups = 96;
constexpr int64_t short_row_lane_groups = 3;

/// The most small blocks that leave totals behind.
constexpr int64_t max_small_blocks = 8192;

class ImageKernel final : public WalkingKernel {
public:
    using WalkingKernel::WalkingKernel;

    [[nodiscard]] std::size_t scratch_bytes(const Arguments& arguments) const override {
        const int64_t partials = most_partials(arguments);
        return (partials != 0 ? ticket_bytes + partials * total_bytes_ : 0) + regions_bytes(arguments);
    }

    void run(ir::Backend& backend, const Arguments& arguments) const override {
        if (items_of(arguments) == 0) {
            return;
        }
        if (each_row() && arguments.width <= short_row_groups * tuning(Variant::narrow).group) {
            run_short_rows(static_cast<Backend&>(backend), arguments);
        } else {
            run_items(static_cast<Backend&>(backend), arguments);
        }
    }

private:
    [[nodiscard]] int max_shared_bytes() const override {
        const auto bytes = [&](Variant variant) { return tuning(variant).threads * tuning(variant).staged_bytes; };
        return std::max(bytes(Variant::aligned), bytes(Variant::shifted));
    }

    [[nodiscard]] bool each_row() const { return stage().sweep == ir::Sweep::rows; }

    [[nodiscard]] int64_t items_of(const Arguments& arguments) const {
        return arguments.batch * (each_row() ? arguments.height : 1);
    }

    /// How many blocks may leave totals in scratch.
    [[nodiscard]] int64_t most_partials(const Arguments& arguments) const {
        // One block takes so few pixels sooner than several could combine their totals.
        constexpr int64_t few_pixels = 4096;
        const int64_t pixels = arguments.width * (each_row() ? 1 : arguments.height);
        const int64_t items = items_of(arguments);
        if (stage().sinks.empty() || pixels <= few_pixels || items > ticket_count) {
            return 0;
        }
        return items < many_items ? ticket_count : std::min(items * divide_up(pixels, few_pixels), max_small_blocks);
    }

    void run_short_rows(Backend& backend, const Arguments& arguments) const {
        const Tuning& shape = tuning(Variant::narrow);
        gpu::Geometry geometry = geometry_of(arguments);
        geometry.groups = gpu::overlapping_groups(arguments.width, shape.group);
        const int lanes = power_of_two_from(divide_up(geometry.groups, short_row_lane_groups));
        geometry.lane_bits = std::countr_zero(static_cast<unsigned>(lanes));
        geometry.step_outer = lanes / std::max(geometry.groups, 1U);
        geometry.step_inner = lanes % std::max(geometry.groups, 1U);
        geometry.blocks = divide_up(arguments.height, shape.threads / lanes);
        launch(backend, arguments, geometry,
               {loaded(Variant::narrow).run, arguments.batch * geometry.blocks, shape.threads});
    }

    void run_items(Backend& backend, const Arguments& arguments) const {
        const int64_t items = items_of(arguments);
        Walk walk = start_walk(arguments, each_row() ? 1 : arguments.height);
        const Loaded& kernel = loaded(walk.variant);
        if (stage().sinks.empty()) {
            share_walk(walk, divide_up(walk.groups, int64_t{walk.threads} * tuning(walk.variant).unroll));
        } else {
            const int64_t blocks = gather_in_few_blocks(
                walk, arguments, items,
                items < many_items ? kernel.occupancy * tuning(walk.variant).threads : kernel.resident_threads,
                small_block);
            share_walk(walk, std::min(blocks, most_partials(arguments) / items));
            if (walk.geometry.blocks > 1) {
                add_tickets(backend, arguments, walk.geometry);
            }
        }
        launch(
            backend, arguments, walk.geometry,
            {kernel.run, items * walk.geometry.blocks, walk.threads, walk.threads * tuning(walk.variant).staged_bytes});
    }

    int total_bytes_ = total_bytes(stage());
};

}  // namespace

std::unique_ptr<ir::Kernel> make_image_kernel(const Gpu& gpu, const ir::Stage& stage) {
    return std::make_unique<ImageKernel>(gpu, stage);
}

}  // namespace pixfuse::cuda
