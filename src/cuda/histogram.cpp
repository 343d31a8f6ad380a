// The grid of kernels/histogram.cuh, and how its counters fit shared memory.

#include <algorithm>
#include <bit>

#include "cuda/regions.hpp"
#include "cuda/sweeps.hpp"
#include "cuda/walking.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Arguments;
using std::int64_t;

constexpr int counter_bytes = 4;

/// One for each lane, for what is not selected.
constexpr int spare_counters = 32;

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
        Walk walk = start_walk(arguments, arguments.height);
        gpu::Geometry& geometry = walk.geometry;
        const Loaded& kernel = loaded(walk.variant);

        // Each slice reads every pixel, so there are as few as can be.
        const int64_t bins = stage().sinks.front().table < 0 ? arguments.bins : 256;
        const int64_t room = max_shared_bytes() / counter_bytes - spare_counters;
        const int64_t all = bins * std::ssize(stage().sinks);
        const int64_t counters = divide_up(all, divide_up(all, room - (gpu::spread_counter(room) - room)));
        const int64_t slots = gpu::spread_counter(counters);
        geometry.bins = bins;
        geometry.slice_counters = counters;
        geometry.slices = divide_up(all, counters);

        const int64_t items = arguments.batch * geometry.slices;
        const int full = tuning(walk.variant).threads;
        const int per_multiprocessor = static_cast<int>(
            std::min<int64_t>({kernel.occupancy, 2048 / full, std::max<int64_t>(room / (slots + 512), 1)}));
        const int64_t wanted = gather_in_few_blocks(walk, arguments, items, per_multiprocessor * full, full);
        // A block clears and merges all its counters, so it should have more pixels than those. They count in 32 bits.
        const auto own_pixels = static_cast<int64_t>(share_of_image(arguments) * static_cast<double>(pixels));
        const int64_t blocks = std::max(std::min(wanted, own_pixels / bins), divide_up(pixels, int64_t{1} << 31));
        walk.threads = std::max(walk.threads, power_of_two_within(counters / 16, 32, full));
        const int64_t fitting = room * walk.threads / (int64_t{per_multiprocessor} * full) / (slots + 16);
        const int copies =
            power_of_two_within(std::min(own_pixels / blocks / bins / (items < many_items ? 1 : 4), fitting), 1, 32);
        geometry.copy_bits = std::countr_zero(static_cast<unsigned>(copies));
        share_walk(walk, blocks);
        launch(static_cast<Backend&>(backend), arguments, geometry,
               {kernel.run, items * geometry.blocks, walk.threads,
                static_cast<int>(counter_bytes * (slots * copies + spare_counters))});
    }

private:
    /// The rest is for tables and tiles.
    [[nodiscard]] int max_shared_bytes() const override {
        return gpu().max_shared_bytes - 2048 * static_cast<int>(stage().tables.size()) -
               (tuning(Variant::aligned).tile_across != 0 ? 30 * 1024 : 0);
    }
};

}  // namespace

std::unique_ptr<ir::Kernel> make_histogram_kernel(const Gpu& gpu, const ir::Stage& stage) {
    return std::make_unique<HistogramKernel>(gpu, stage);
}

}  // namespace pixfuse::cuda
