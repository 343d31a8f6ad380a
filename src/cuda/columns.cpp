// The grid of kernels/columns.cuh.

#include <algorithm>
#include <bit>

#include "cuda/compiled.hpp"
#include "cuda/sweeps.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Arguments;
using std::int64_t;

/// Of a multiprocessor. More would only leave more totals to merge.
constexpr int max_resident_threads = 1024;

class ColumnsKernel final : public CompiledKernel {
public:
    using CompiledKernel::CompiledKernel;

    [[nodiscard]] std::size_t scratch_bytes(const Arguments& arguments) const override {
        const Strips strips = strips_of(arguments, max_resident_threads);
        return strips.blocks == 1
                   ? 0
                   : ticket_bytes + arguments.batch * strips.count * strips.blocks * strips.columns * total_bytes_;
    }

    void run(ir::Backend& given, const Arguments& arguments) const override {
        if (arguments.batch == 0 || arguments.width == 0) {
            return;
        }
        auto& backend = static_cast<Backend&>(given);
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
        const int usual_lanes = shape.downwards ? 4 : arguments.batch * height * width < int64_t{32} << 20 ? 16 : 32;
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

    int total_bytes_ = total_bytes(stage());
};

}  // namespace

std::unique_ptr<ir::Kernel> make_columns_kernel(const Gpu& gpu, const ir::Stage& stage) {
    return std::make_unique<ColumnsKernel>(gpu, stage);
}

}  // namespace pixfuse::cuda
