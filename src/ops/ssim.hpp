#pragma once

#include <string_view>

#include "pixfuse/quality.hpp"

namespace pixfuse::ops {

inline constexpr int wang_window_side = 11;

/// `ssim`, under the caller's name.
Expr mean_similarity(std::string_view operation, const Expr& a, const Expr& b, const SsimOptions& options);

}  // namespace pixfuse::ops
