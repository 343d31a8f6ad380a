#pragma once

// Brings a stage's tables from the host to the GPU.

#include "cuda/backend.hpp"

namespace pixfuse::cuda {

/// Copies a whole number of 16-byte words to the start of the scratch, and leaves `arguments` with the rest.
void upload(ir::Backend& given, const std::shared_ptr<std::vector<char>>& bytes, ir::Arguments& arguments);

/// The scratch that boxes need. There may be none.
std::size_t boxes_bytes(const ir::Regions* regions);

/// Uploads them, unless they are on the GPU already.
ir::Regions boxes_on_gpu(ir::Backend& given, ir::Regions regions, ir::Arguments& arguments);

}  // namespace pixfuse::cuda
