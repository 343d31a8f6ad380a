#include "common/words.hpp"

#include <fmt/format.h>

#include <cmath>

#include "common/channels.hpp"

namespace pixfuse::cli {

std::string readable(double value) {
    if (std::isnan(value)) {
        return "nan";
    }
    return std::abs(value) < 1e15 && value == std::trunc(value) ? fmt::format("{:.0f}", value)
                                                                : fmt::format("{:.7g}", value);
}

std::string counted(std::int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string channel_name(int index, int count) {
    if (count > 4) {
        return std::to_string(index);
    }
    if (has_alpha(count) && index == count - 1) {
        return "alpha";
    }
    constexpr const char* colours[] = {"red", "green", "blue"};
    return count < 3 ? "grey" : colours[index];
}

std::string json_text(const Json& value, int indent) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string as_utf8(const std::string& bytes) { return Json::parse(json_text(bytes)); }

}  // namespace pixfuse::cli
