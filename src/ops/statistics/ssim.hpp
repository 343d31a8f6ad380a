#pragma once

#include <string_view>

#include "pixfuse/quality.hpp"

namespace pixfuse::ops {

/// `ssim`, under the caller's name. Where the bool `absent` is true, a sample has no weight in its windows, and a
/// window of only such samples gives 1.
Expr mean_similarity(std::string_view operation, const Expr& a, const Expr& b, const SsimOptions& options,
                     const Expr& absent = {});

}  // namespace pixfuse::ops
