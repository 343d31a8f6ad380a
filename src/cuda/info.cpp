// Which GPUs can be used, and why the others cannot.

#include <fmt/format.h>

#include <algorithm>

#include "cuda/driver/gpu.hpp"
#include "cuda/jit/nvrtc.hpp"

namespace pixfuse {
namespace {

/// The error that `action` throws, or an empty string.
template <class Action>
std::string problem_of(const Action& action) {
    try {
        action();
        return {};
    } catch (const DeviceError& error) {
        return std::string(error.cause());
    }
}

}  // namespace

CudaInfo cuda_info() {
    CudaInfo info;
    int driver_version = 0;
    info.problem = problem_of([&] {
        driver_version = cuda::driver().version;
        info.driver_version = fmt::format("{}.{}", driver_version / 1000, driver_version % 1000 / 10);
        for (int index = 0; index < cuda::driver().device_count; ++index) {
            info.gpus.push_back(cuda::describe_gpu(index));
        }
    });
    for (GpuInfo& gpu : info.gpus) {
        gpu.problem = problem_of([&] {
            cuda::check_supported(gpu.index);
            (void)cuda::Nvrtc::get(driver_version, gpu.architecture);
        });
    }
    const auto usable = std::ranges::find(info.gpus, "", &GpuInfo::problem);
    if (usable == info.gpus.end() && !info.gpus.empty()) {
        info.problem = info.gpus.front().problem;
    }
    // With no usable GPU, any NVRTC that is installed is still worth reporting.
    problem_of([&] {
        const cuda::Nvrtc& nvrtc =
            cuda::Nvrtc::get(driver_version, usable == info.gpus.end() ? 0 : usable->architecture);
        info.nvrtc_version = nvrtc.version();
        info.nvrtc_path = nvrtc.path();
    });
    return info;
}

}  // namespace pixfuse
