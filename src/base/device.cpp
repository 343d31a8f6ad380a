#include "pixfuse/device.hpp"

#include <fmt/format.h>

#include <charconv>

namespace pixfuse {

std::string name_of(Device device) { return device.is_cuda() ? fmt::format("cuda:{}", device.index) : "cpu"; }

std::optional<Device> device_named(std::string_view name) {
    if (name == "cpu" || name == "cuda") {
        return name == "cpu" ? Device::cpu() : Device::cuda();
    }
    constexpr std::string_view prefix = "cuda:";
    if (!name.starts_with(prefix)) {
        return std::nullopt;
    }
    int index = -1;
    const char* end = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), index).ptr;
    return index >= 0 && end == name.data() + name.size() ? std::optional(Device::cuda(index)) : std::nullopt;
}

}  // namespace pixfuse
