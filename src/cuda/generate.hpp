#pragma once

// Writes a stage as a struct of types and scalar programs, for the kernels in kernels/ to take as their template
// argument. No loop over memory is generated.

#include <string>

#include "cuda/tuning.hpp"

namespace pixfuse::cuda {

/// Its entry point is `run`; an integral also has `sum` and `scan`. It includes files that `with_includes` supplies.
std::string generate(const ir::Stage& stage, Variant variant);

}  // namespace pixfuse::cuda
