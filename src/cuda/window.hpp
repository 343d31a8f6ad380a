#pragma once

// The host's side of kernels/window.cuh.

#include <memory>
#include <string>

#include "cuda/gpu.hpp"
#include "cuda/tuning.hpp"
#include "ir/backend.hpp"

namespace pixfuse::cuda {

/// The source of a stage with a window core, for a GPU whose blocks can have `shared_bytes` of shared memory.
std::string generate_window(const ir::Stage& stage, Variant variant, int shared_bytes);

std::unique_ptr<ir::Kernel> make_window_kernel(const Gpu& gpu, const ir::Stage& stage);

}  // namespace pixfuse::cuda
