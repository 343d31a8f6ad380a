#pragma once

// The ways to run a stage. Each kernel made here is tied to the instruction set that was in use when it was made.

#include <memory>

#include "ir/backend.hpp"

namespace pixfuse::cpu {

std::unique_ptr<ir::Kernel> make_image_sweep(const ir::Stage& stage);

/// For an `image` sweep with a window core.
std::unique_ptr<ir::Kernel> make_window_sweep(const ir::Stage& stage);

/// For `rows` and `columns`.
std::unique_ptr<ir::Kernel> make_line_sweep(const ir::Stage& stage);

std::unique_ptr<ir::Kernel> make_histogram_sweep(const ir::Stage& stage);
std::unique_ptr<ir::Kernel> make_integral_sweep(const ir::Stage& stage);

std::unique_ptr<ir::Kernel> make_resample_sweep(const ir::Stage& stage);

}  // namespace pixfuse::cpu
