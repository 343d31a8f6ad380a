#include "common/options.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <sstream>

#include "common/paths.hpp"

namespace pixfuse::cli {
namespace {

constexpr std::string_view list_advice = "a list of numbers has commas and no spaces, such as 0.5,1,2";

}  // namespace

std::optional<double> number_in(const std::string& text) {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    return !text.empty() && *end == '\0' ? std::optional(value) : std::nullopt;
}

CLI::Validator at_least(double lowest, bool inclusive) {
    const auto check = [=](const std::string& text) -> std::string {
        const double value = number_in(text).value_or(NAN);
        if (std::isfinite(value) && (inclusive ? value >= lowest : value > lowest)) {
            return {};
        }
        return fmt::format("'{}' is not a number {} {}", text, inclusive ? "of at least" : "above", lowest);
    };
    return {check, ""};
}

CLI::Validator whole_number(std::int64_t lowest, std::int64_t highest) {
    const auto check = [=](std::string& text) -> std::string {
        const double value = number_in(text).value_or(NAN);
        if (!(value >= lowest && value <= highest && value == std::trunc(value))) {
            return fmt::format("'{}' is not a whole number from {} to {}", text, lowest, highest);
        }
        text = std::to_string(static_cast<std::int64_t>(value));
        return {};
    };
    return {check, ""};
}

CLI::Validator output_file(std::vector<std::string> extensions) {
    const auto check = [extensions = std::move(extensions)](const std::string& name) -> std::string {
        const std::filesystem::path path = name;
        if (!extensions.empty() && std::ranges::count(extensions, extension_of(path)) == 0) {
            return fmt::format("'{}' must end in {}", name, fmt::join(extensions, " or "));
        }
        if (std::error_code error; name.empty() || std::filesystem::is_directory(path, error)) {
            return fmt::format("'{}' is not the name of a file", name);
        }
        if (access((path.parent_path() / ".").c_str(), W_OK) != 0) {
            return fmt::format("'{}' cannot be written: {}", name, std::generic_category().message(errno));
        }
        return {};
    };
    return {check, ""};
}

CLI::Validator output_picture() { return output_file({".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".ppm"}); }

CLI::Validator not_a_stray_number() {
    const auto check = [](const std::string& path) -> std::string {
        std::error_code error;
        const bool is_stray = number_in(path.substr(0, path.find(','))) && !std::filesystem::exists(path, error);
        return is_stray ? fmt::format("there is no file '{}': {}", path, list_advice) : "";
    };
    return {check, ""};
}

CLI::Option* add_number_list(CLI::App& command, const std::string& name, std::vector<double>& values,
                             const std::string& help, const CLI::Validator& check) {
    const auto parse = [=, &values](const std::string& text) {
        const bool in_brackets = text.starts_with('[') && text.ends_with(']');
        std::istringstream items((in_brackets ? text.substr(1, text.size() - 2) : text) + ',');
        values.clear();
        for (std::string item; std::getline(items, item, ',');) {
            const std::optional<double> value = number_in(item);
            if (!value) {
                throw CLI::ValidationError(name, fmt::format("'{}' cannot be read: {}", text, list_advice));
            }
            if (const std::string problem = check(item); !problem.empty()) {
                throw CLI::ValidationError(name, problem);
            }
            values.push_back(*value);
        }
    };
    return command.add_option_function<std::string>(name, parse, help);
}

}  // namespace pixfuse::cli
