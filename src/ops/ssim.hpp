#pragma once

#include <string_view>

#include "pixfuse/quality.hpp"

namespace pixfuse::ops {

/// `ssim`, under the caller's name.
Expr mean_similarity(std::string_view operation, const Expr& a, const Expr& b, const SsimOptions& options);

}  // namespace pixfuse::ops
