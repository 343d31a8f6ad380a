#pragma once

// The CPU back end, as the runtime sees it.

#include <memory>

#include "ir/backend.hpp"

namespace pixfuse::cpu {

std::unique_ptr<ir::Backend> make_backend();

}  // namespace pixfuse::cpu
