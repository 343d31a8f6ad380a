#pragma once

// Writes a stage as a struct of types and scalar programs, for the kernels in kernels/ to take as their template
// argument. No loop over memory is generated.

#include <string>

#include "cuda/tuning.hpp"

namespace pixfuse::cuda {

/// Its entry point is `run`; an integral also has `sum` and `scan`. It includes files that `with_includes` supplies.
std::string generate(const ir::Stage& stage, Variant variant);

/// For a stage with a core: kernels/`file`.cuh, `source::Stage`, `Stage` with its stores and totals, and then `rest`,
/// which defines the entry point.
std::string generate_with_core(const ir::Stage& stage, Variant variant, Tuning tuning, std::string_view file,
                               std::string_view rest);

}  // namespace pixfuse::cuda
