#pragma once

#include "cpu/simd/loops.hpp"

namespace pixfuse::cpu {

/// The median of `Step::terms`, which are an odd number up to 255, and not uniform. NaN if any is.
Loop median_loop(DType dtype);

}  // namespace pixfuse::cpu
