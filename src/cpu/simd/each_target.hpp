#pragma once

// Compiles the source file that includes this once for each SIMD target. That file first names itself in
// `HWY_TARGET_INCLUDE`, and ends with a `PIXFUSE_DISPATCH` for each function that other files call.

#include "cpu/simd/config.hpp"

#include <hwy/foreach_target.h>
