#pragma once

// A plan in words, for `explain`.

#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace pixfuse::plan {

/// For each stage: its size, the bytes that it moves, and a listing. `temporaries` is never read or written.
std::vector<std::string> explain(const Call& call, const Plan& plan, std::byte* temporaries);

}  // namespace pixfuse::plan
