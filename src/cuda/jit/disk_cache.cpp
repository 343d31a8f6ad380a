#include "cuda/jit/disk_cache.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <vector>

namespace pixfuse::cuda {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "kernel-";

std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>{}(text); }

/// An entry is this, the key, and the binary.
std::string header(std::string_view key, std::string_view binary) {
    return fmt::format("pixfuse {:016x} {:016x} {:016x}\n", key.size(), binary.size(), hash_of(binary));
}

fs::path environment(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

}  // namespace

DiskCache DiskCache::for_user() {
    if (std::getenv("PIXFUSE_CACHE_DIR") != nullptr) {
        return DiskCache(environment("PIXFUSE_CACHE_DIR"));
    }
    if (const fs::path base = environment("XDG_CACHE_HOME"); !base.empty()) {
        return DiskCache(base / "pixfuse");
    }
    const fs::path home = environment("HOME");
    return DiskCache(home.empty() ? home : home / ".cache" / "pixfuse");
}

fs::path DiskCache::path_of(std::string_view key) const {
    return folder_ / fmt::format("{}{:016x}", prefix, hash_of(key));
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
    if (folder_.empty()) {
        return {};
    }
    std::ostringstream contents;
    contents << std::ifstream(path_of(key), std::ios::binary).rdbuf();
    const std::string entry = contents.str();
    std::string binary = entry.substr(std::min(entry.size(), header("", "").size() + key.size()));
    if (!entry.starts_with(header(key, binary).append(key))) {
        return {};
    }
    std::error_code ignored;
    fs::last_write_time(path_of(key), fs::file_time_type::clock::now(), ignored);
    return binary;
}

void DiskCache::store(std::string_view key, std::string_view binary) const {
    if (folder_.empty()) {
        return;
    }
    std::error_code error;
    if (fs::create_directories(folder_, error)) {
        fs::permissions(folder_, fs::perms::owner_all, error);
    }
    const fs::path draft = fmt::format("{}.{}-{:x}", path_of(key).string(), getpid(), std::random_device()());
    std::ofstream file(draft, std::ios::binary);
    file << header(key, binary) << key << binary;
    file.close();
    if (file) {
        fs::rename(draft, path_of(key), error);
    }
    fs::remove(draft, error);
    trim();
}

void DiskCache::trim() const {
    struct Entry {
        fs::file_time_type used;
        std::uintmax_t bytes;
        fs::path path;
    };
    std::vector<Entry> entries;
    std::uintmax_t total = 0;
    std::error_code error;
    for (fs::directory_iterator file(folder_, error); file != fs::directory_iterator(); file.increment(error)) {
        const std::uintmax_t bytes = file->file_size(error);
        if (!error && file->path().filename().string().starts_with(prefix)) {
            entries.push_back({file->last_write_time(error), bytes, file->path()});
            total += bytes;
        }
    }
    std::ranges::sort(entries, {}, &Entry::used);
    for (auto entry = entries.begin(); total > max_bytes_; ++entry) {
        fs::remove(entry->path, error);
        total -= entry->bytes;
    }
}

}  // namespace pixfuse::cuda
