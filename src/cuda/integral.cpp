// The three grids of kernels/integral.cuh.

#include <algorithm>

#include "cuda/compiled.hpp"
#include "cuda/sweeps.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Arguments;
using std::int64_t;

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
        const Variant variant = variant_for_columns(arguments);
        const Loaded& kernel = loaded(variant);
        const gpu::Geometry geometry = bands_of(arguments);
        const int threads = threads_for(arguments);
        if (geometry.bands > 1) {
            launch(backend, arguments, geometry,
                   {kernel.sum, arguments.batch * (geometry.bands - 1) * geometry.strips, threads});
        }
        if (geometry.bands > 2) {
            launch(
                backend, arguments, geometry,
                {kernel.scan, geometry.items * divide_up(arguments.width, 32), std::min(tuning(variant).threads, 512)});
        }
        launch(backend, arguments, geometry, {kernel.run, arguments.batch * geometry.bands, threads});
    }

private:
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
        geometry.items = arguments.batch * stage().outputs.front().channels;
        geometry.strips = divide_up(arguments.width, int64_t{threads} * shape.group);
        // Every multiprocessor gets the same number of bands, all at once. A band's sums are at most a sixth of its
        // cells.
        const int64_t least = std::ranges::count(stage().outputs, DType::f32, &ir::Access::dtype) != 0 ? 12 : 6;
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
};

}  // namespace

std::unique_ptr<ir::Kernel> make_integral_kernel(const Gpu& gpu, const ir::Stage& stage) {
    return std::make_unique<IntegralKernel>(gpu, stage);
}

}  // namespace pixfuse::cuda
