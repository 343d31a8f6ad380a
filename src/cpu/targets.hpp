#pragma once

// The instruction sets that the back end was built for, so that tests can run on each.

#include <string>
#include <string_view>
#include <vector>

namespace pixfuse::cpu {

/// The names of the compiled targets that this processor runs, best first.
std::vector<std::string> targets();

/// Makes all later runs, of cached plans too, use one of `targets()`. An empty name restores the best.
/// No work may be running.
void select_target(std::string_view name);

}  // namespace pixfuse::cpu
