#pragma once

#include "compare/comparisons.hpp"
#include "compare/judge.hpp"

namespace pixfuse::cli {

/// Compares each image under folder A with the one of the same name under B, on all cores. A pair that cannot be read
/// or compared fails, and the rest go on.
Comparisons compare_folders(const CompareArguments& arguments);

}  // namespace pixfuse::cli
