#pragma once

#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

namespace pixfuse::io {

using Bytes = std::span<const std::uint8_t>;

/// This many leading bytes identify the format of a file.
inline constexpr std::size_t longest_signature = 18;

/// The contents of a file or a pipe. A large file is read in the parts that are asked for. It is not mapped, since a
/// mapped file that shrinks, as one that is being overwritten does, ends the process with SIGBUS.
///
/// Failures throw `std::system_error` or `Shrank`. Ranges must lie within `size()`.
class FileBytes {
public:
    struct Shrank : std::exception {};

    /// Stops reading a small file or a pipe if `recognises` rejects its first bytes.
    FileBytes(const std::filesystem::path& path, bool (*recognises)(Bytes));

    [[nodiscard]] std::uint64_t size() const { return size_; }
    [[nodiscard]] bool is_loaded_whole() const { return parts_.back().size() == size_; }

    /// Bytes that stay in memory for as long as this object does. A caller that jumps about should load them all first.
    Bytes load(std::uint64_t offset, std::uint64_t count);

    /// Copies bytes without keeping them.
    void copy(std::uint64_t offset, std::uint64_t count, void* to) const;

private:
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
    std::uint64_t size_ = 0;
    std::vector<std::vector<std::uint8_t>> parts_;  ///< All that was loaded. Only the last is used again.
    std::uint64_t last_offset_ = 0;
};

}  // namespace pixfuse::io
