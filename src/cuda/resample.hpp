#pragma once

// The resample core on the GPU.

#include <memory>
#include <string>

#include "cuda/gpu.hpp"
#include "cuda/resample_tuning.hpp"
#include "ir/backend.hpp"

namespace pixfuse::cuda {

std::unique_ptr<ir::Kernel> make_resample_kernel(const Gpu& gpu, const ir::Stage& stage);

/// A filter that widens has a second kernel, for `extreme` shrinks.
std::string generate_resample(const ir::Stage& stage, const ResampleTuning& tuning, bool extreme);

}  // namespace pixfuse::cuda
