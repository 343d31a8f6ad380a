#pragma once

#include <string_view>

namespace pixfuse {

/// Major, minor and patch. The CMake package and the Python package take theirs from this line.
inline constexpr std::string_view version = "0.1.0";

}  // namespace pixfuse
