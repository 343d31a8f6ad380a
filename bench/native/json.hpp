#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <vector>

namespace bench {

/// No name that goes into the benchmark's JSON has a character that needs an escape.
template <class Items, class Format>
std::string json_list(const Items& items, Format format) {
    std::vector<std::string> parts;
    parts.reserve(items.size());
    for (const auto& item : items) {
        parts.push_back(format(item));
    }
    return fmt::format("[{}]", fmt::join(parts, ","));
}

}  // namespace bench
