#include "cuda/kernel.hpp"

#include "core/fail.hpp"

namespace pixfuse::cuda {

std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::Stage& /*stage*/) {
    fail<DeviceError>("cuda", "this build has no kernels for {}", gpu.info.name);
}

}  // namespace pixfuse::cuda
