#pragma once

// The CPU back end, as the runtime sees it.

#include <memory>

#include "ir/backend.hpp"

namespace pixfuse::cpu {

/// Bytes are looked up with shuffles, but anything wider must be gathered. Extremes are found by going in row order.
inline constexpr ir::Capabilities capabilities{.byte_table_cost = 10,
                                               .wide_table_cost = 15,
                                               .tables_read_uniforms = true,
                                               .projects_transposed = true,
                                               .scans_transposed = true,
                                               .stencil_reach = ir::max_stencil_reach};

std::unique_ptr<ir::Backend> make_backend();

}  // namespace pixfuse::cpu
