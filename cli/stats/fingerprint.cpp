#include "stats/fingerprint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

namespace pixfuse::cli {
namespace {

/// The size, and the bytes at the start, the middle and the end. Of a file that cannot be read, nothing.
std::string sample_of(const std::string& path) {
    std::error_code error;
    const auto size = static_cast<std::streamoff>(std::filesystem::file_size(path, error));
    if (error) {
        return {};
    }
    std::string sample = std::to_string(size), part(std::min<std::streamoff>(size, 16384), '\0');
    std::ifstream file(path, std::ios::binary);
    for (int half = 0; half <= 2; ++half) {
        file.seekg((size - std::ssize(part)) * half / 2).read(part.data(), std::ssize(part));
        sample += part;
    }
    return sample;
}

}  // namespace

std::string fingerprint_of(const std::vector<Entry>& entries) {
    // Logs and the summaries of other shards may appear in the folder, so other files count only if none is named as an
    // image.
    const bool has_image_names = std::ranges::count(entries, Guess::image, &Entry::guess) > 0;
    std::vector<const Entry*> images;
    for (const Entry& entry : entries) {
        if (entry.guess == (has_image_names ? Guess::image : Guess::unknown)) {
            images.push_back(&entry);
        }
    }
    if (images.empty()) {
        return {};
    }
    constexpr std::size_t sampled = 16;
    const auto last_sampled = images.begin() + std::min(sampled, images.size()) - 1;
    std::ranges::nth_element(images, last_sampled, {}, &Entry::key);
    std::uint64_t total = 0;
    for (const Entry* image : images) {
        const bool is_sampled = image->key <= (*last_sampled)->key;
        total += stable_hash(fmt::format("{} {}", image->key, is_sampled ? sample_of(image->real()) : ""));
    }
    return fmt::format("{:016x}", total);
}

}  // namespace pixfuse::cli
