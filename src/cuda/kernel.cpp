#include "cuda/kernel.hpp"

#include "cuda/resample.hpp"
#include "cuda/sweeps.hpp"
#include "cuda/window.hpp"

namespace pixfuse::cuda {

std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::Stage& stage) {
    if (stage.source) {
        return (stage.core.kind == ir::CoreKind::window ? make_window_kernel : make_resample_kernel)(gpu, stage);
    }
    switch (stage.sweep) {
        case ir::Sweep::columns:
            return make_columns_kernel(gpu, stage);
        case ir::Sweep::histogram:
            return make_histogram_kernel(gpu, stage);
        case ir::Sweep::integral:
            return make_integral_kernel(gpu, stage);
        default:
            return make_image_kernel(gpu, stage);
    }
}

}  // namespace pixfuse::cuda
