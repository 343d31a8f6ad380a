#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "timing/method.hpp"

namespace bench {

inline constexpr std::size_t most_sizes = 8;

struct Options {
    px::Device device;
    std::vector<const Case*> cases;
    std::vector<Size> sizes;
    std::set<std::string> tables;
    Method method;
    bool peers = true;

    [[nodiscard]] px::Stream open_stream() const { return device.is_cuda() ? px::Stream::cuda() : px::Stream::cpu(); }

    /// The chosen cases that have one of these names.
    [[nodiscard]] std::vector<const Case*> among(const std::set<std::string_view>& names) const {
        std::vector<const Case*> found = cases;
        std::erase_if(found, [&](const Case* test) { return !names.contains(test->name); });
        return found;
    }
};

}  // namespace bench
