#include "tensor/items.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/name_list.hpp"
#include "pixfuse/file.hpp"

namespace pixfuse::cli {
namespace {

/// The tensor's header holds the number of items, so the images must be listed before any is decoded.
std::vector<std::string> images_in(const std::string& folder, const std::set<std::string>& left_out) {
    InputPaths input_paths;
    input_paths.paths = {folder};
    input_paths.left_out = left_out;
    const Listing listing(input_paths);
    std::vector<std::string> paths;
    for (const Entry& entry : listing.entries) {
        if (entry.guess == Guess::unknown ? begins_as_image(entry.shown()) : entry.guess != Guess::other) {
            paths.push_back(entry.shown());
        }
    }
    if (paths.empty()) {
        throw FileError(fmt::format("found no images in '{}'", folder));
    }
    std::ranges::sort(paths);
    return paths;
}

}  // namespace

std::vector<std::string> item_paths(const InputPaths& input_paths) {
    std::vector<std::string> names = input_paths.paths, paths;
    if (input_paths.list) {
        std::ranges::move(names_in_list(*input_paths.list), std::back_inserter(names));
    }
    for (std::string& name : names) {
        if (std::error_code error; std::filesystem::is_directory(name, error)) {
            std::ranges::move(images_in(name, input_paths.left_out), std::back_inserter(paths));
        } else {
            paths.push_back(std::move(name));
        }
    }
    if (paths.empty()) {
        throw InvalidArgument(input_paths.list ? fmt::format("the list '{}' names no files", *input_paths.list)
                                               : "tensor needs a PATH, or --files-from");
    }
    return paths;
}

}  // namespace pixfuse::cli
