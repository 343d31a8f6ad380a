#include "common/paths.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "pixfuse/error.hpp"

namespace pixfuse::cli {

namespace fs = std::filesystem;

std::string extension_of(const fs::path& path) {
    std::string extension = path.extension();
    std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
    return extension;
}

std::string real_folder(const fs::path& path) {
    std::error_code error;
    const fs::path absolute = fs::current_path() / path;
    const fs::path real = fs::weakly_canonical(absolute, error);
    return (error ? absolute.lexically_normal() : real) / "";
}

std::string real_path(const fs::path& path) { return real_folder(path.parent_path()) + path.filename().string(); }

void refuse_overwriting(const OptionalPaths& outputs, const OptionalPaths& inputs) {
    std::set<std::string> written;
    for (const std::optional<std::string>& output : outputs) {
        if (!output) {
            continue;
        }
        std::error_code error;
        const auto is_output = [&](const auto& input) { return input && fs::equivalent(*input, *output, error); };
        if (fs::exists(*output, error) && std::ranges::any_of(inputs, is_output)) {
            throw InvalidArgument(fmt::format("'{}' is an input, and will not be overwritten", *output));
        }
        if (!written.insert(real_folder(*output)).second) {
            throw InvalidArgument(fmt::format("'{}' is given twice, and would be overwritten", *output));
        }
    }
}

}  // namespace pixfuse::cli
