#pragma once

// Compiled kernels, kept between runs. It is only ever a shortcut: a damaged entry is a miss, and a folder that cannot
// be written keeps nothing.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace pixfuse::cuda {

class DiskCache {
public:
    /// In $PIXFUSE_CACHE_DIR, or else in pixfuse/ under $XDG_CACHE_HOME or ~/.cache.
    static DiskCache for_user();

    /// An empty path keeps nothing.
    explicit DiskCache(std::filesystem::path folder, std::uintmax_t max_bytes = std::uintmax_t{256} << 20)
        : folder_(std::move(folder)), max_bytes_(max_bytes) {}

    /// `key` is all that the binary depends on. An entry holds its whole key, so two keys cannot be confused.
    [[nodiscard]] std::optional<std::string> find(std::string_view key) const;

    /// Processes may write at once. Past the cap, the entries that were used longest ago go.
    void store(std::string_view key, std::string_view binary) const;

private:
    [[nodiscard]] std::filesystem::path path_of(std::string_view key) const;
    void trim() const;

    std::filesystem::path folder_;
    std::uintmax_t max_bytes_;
};

}  // namespace pixfuse::cuda
