#include "common/name_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "pixfuse/file.hpp"

namespace pixfuse::cli {
namespace {

std::string list_contents(const std::string& name) {
    try {
        std::ifstream file;
        file.exceptions(std::ios::failbit);
        file.open(name == "-" ? "/dev/stdin" : name, std::ios::binary);
        return {std::istreambuf_iterator<char>(file), {}};
    } catch (const std::ios::failure&) {
        throw FileError(fmt::format("the list '{}' cannot be read: {}", name, std::generic_category().message(errno)));
    }
}

}  // namespace

std::vector<std::string> names_in_list(const std::string& list) {
    using std::string_view_literals::operator""sv;
    const std::string contents = list_contents(list);
    std::string_view text = contents;
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || text.find("\n\0"sv) != std::string_view::npos) {
        throw FileError(fmt::format("the list '{}' is UTF-16, or not text: save it as UTF-8", list));
    }
    text.remove_prefix(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
    const std::string_view ends = text.find('\0') != std::string_view::npos ? "\0"sv : "\r\n"sv;
    std::vector<std::string> names;
    while (!text.empty()) {
        const std::string_view name = text.substr(0, text.find_first_of(ends));
        constexpr std::string_view space = " \t\r\n";
        if (const std::size_t first = name.find_first_not_of(space); first != std::string_view::npos) {
            // Space at either end is part of the name only if there is such a file.
            const std::string_view bare = name.substr(first, name.find_last_not_of(space) + 1 - first);
            std::error_code error;
            names.emplace_back(bare != name && std::filesystem::exists(name, error) ? name : bare);
        }
        text.remove_prefix(std::min(name.size() + 1, text.size()));
    }
    return names;
}

}  // namespace pixfuse::cli
