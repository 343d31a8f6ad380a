#pragma once

#include "compare/judge.hpp"

namespace pixfuse::cli {

/// Adds `passed` and `verdict` to a pair's measures. The verdict gives every limit that was missed, or if none was,
/// every one that was met.
void add_verdict(Json& result, const CompareArguments& arguments);

}  // namespace pixfuse::cli
