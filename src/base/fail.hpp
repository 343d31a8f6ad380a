#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "pixfuse/error.hpp"

namespace pixfuse {

/// Throws `Kind` with the message "[operation] ...".
template <class Kind = InvalidArgument, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view operation, fmt::format_string<Args...> format,
                                                 Args&&... args) {
    throw Kind(fmt::format("[{}] {}", operation, fmt::format(format, std::forward<Args>(args)...)));
}

}  // namespace pixfuse
