#include "common/paths.hpp"

#include <algorithm>
#include <cctype>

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

}  // namespace pixfuse::cli
