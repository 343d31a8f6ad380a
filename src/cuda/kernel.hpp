#pragma once

// A stage as CUDA kernels.

#include <memory>

#include "cuda/gpu.hpp"
#include "ir/backend.hpp"

namespace pixfuse::cuda {

/// Compiles nothing until the kernel is first run.
std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::Stage& stage);

}  // namespace pixfuse::cuda
