#pragma once

// Brings a stage's boxes to the GPU, if they are not there already.

#include "cuda/backend.hpp"

namespace pixfuse::cuda {

/// The scratch that they need.
std::size_t regions_bytes(const ir::Arguments& arguments);

ir::Regions regions_on_gpu(Backend& backend, const ir::Arguments& arguments, std::byte* scratch);

}  // namespace pixfuse::cuda
