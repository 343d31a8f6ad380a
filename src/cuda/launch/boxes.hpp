#pragma once

// Brings a stage's boxes to the GPU, if they are not there already.

#include "cuda/backend.hpp"

namespace pixfuse::cuda {

/// The scratch that they need. There may be none.
std::size_t boxes_bytes(const ir::Regions* regions);

/// Boxes from the host go to the start of the scratch, and `arguments` is left with the rest.
ir::Regions boxes_on_gpu(ir::Backend& given, ir::Regions regions, ir::Arguments& arguments);

}  // namespace pixfuse::cuda
