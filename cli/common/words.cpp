#include "common/words.hpp"

#include <fmt/format.h>

#include <algorithm>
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

std::string readable_figure(double value, double deviation, double error) {
    if (!std::isfinite(value) || value == 0) {
        return readable(value);
    }
    const auto digits_down_to = [&](double exponent) {
        return static_cast<int>(std::clamp(std::floor(std::log10(std::abs(value))) - exponent + 1, 1.0, 17.0));
    };
    const int usual = deviation > 0 ? std::max(7, digits_down_to(std::floor(std::log10(deviation)) - 3)) : 7;
    const int digits = error > 0 ? std::min(usual, digits_down_to(std::round(std::log10(2 * error)))) : usual;
    if (std::abs(value) < 1e15 && value == std::trunc(value) && !(error > 0)) {
        return readable(value);
    }
    // Rounding comes first, so that 12345.6 to three digits reads 12300, and not 1.23e+04.
    const double rounded = std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
    return std::abs(rounded) < 1e15 && rounded == std::trunc(rounded) ? readable(rounded)
                                                                      : fmt::format("{:.{}g}", value, digits);
}

std::string counted(std::int64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string channel_name(int index, int count, bool bands) {
    if (count > 4 || bands) {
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
