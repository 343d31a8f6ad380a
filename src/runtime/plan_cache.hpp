#pragma once

// Plans with their kernels, by device and the key of the call.

#include <memory>
#include <vector>

#include "ir/backend.hpp"
#include "plan/plan.hpp"

namespace pixfuse::detail {

struct Executable {
    plan::Plan plan;
    /// One for each stage, to which it refers.
    std::vector<std::unique_ptr<ir::Kernel>> kernels;
};

/// Plans on a miss. It keeps the few thousand that were used last.
std::shared_ptr<const Executable> executable_for(plan::Call& call, const ir::Backend& backend, Device device);

}  // namespace pixfuse::detail
