#pragma once

#include "compare/judge.hpp"

namespace pixfuse::cli {

/// Adds `passed` and `verdict` to a pair's measures. The verdict gives every limit that was missed, or if none was,
/// every one that was met. `both_lack_data` says that both files declare pixels with no data.
void add_verdict(Json& result, const CompareArguments& arguments, bool both_lack_data);

}  // namespace pixfuse::cli
