#pragma once

// The kernels of stages with no core. Each file holds its grid: how many blocks share the work, and what passes between
// them.

#include <memory>

#include "cuda/gpu.hpp"
#include "ir/backend.hpp"

namespace pixfuse::cuda {

/// Stores, and totals over images or rows.
std::unique_ptr<ir::Kernel> make_image_kernel(const Gpu& gpu, const ir::Stage& stage);
std::unique_ptr<ir::Kernel> make_columns_kernel(const Gpu& gpu, const ir::Stage& stage);
std::unique_ptr<ir::Kernel> make_histogram_kernel(const Gpu& gpu, const ir::Stage& stage);
std::unique_ptr<ir::Kernel> make_integral_kernel(const Gpu& gpu, const ir::Stage& stage);

}  // namespace pixfuse::cuda
