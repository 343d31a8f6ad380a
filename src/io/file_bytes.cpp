#include "file_bytes.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace pixfuse::io {
namespace {

constexpr std::int64_t largest_loaded_whole = std::int64_t{32} << 20;
constexpr std::uint64_t smallest_part = 1 << 14;

/// Returns the result of a system call, or throws its `errno`.
std::int64_t checked(std::int64_t result) {
    return result >= 0 ? result : throw std::system_error(errno, std::generic_category());
}

/// Reads to the end, which is probably after `expected` bytes, unless `recognises` rejects the first ones.
std::vector<std::uint8_t> drain(int file, std::size_t expected, bool (*recognises)(Bytes)) {
    constexpr std::size_t first_step = 1 << 12;
    std::vector<std::uint8_t> bytes(first_step);
    std::size_t filled = 0;
    while (filled < longest_signature || recognises({bytes.data(), filled})) {
        if (filled == bytes.size()) {
            bytes.resize(filled <= expected ? expected + 1 : 2 * filled);
        }
        const auto count = checked(TEMP_FAILURE_RETRY(::read(file, &bytes[filled], bytes.size() - filled)));
        if (count == 0) {
            break;
        }
        filled += count;
    }
    bytes.resize(filled);
    if (filled < first_step) {
        bytes.shrink_to_fit();  // So that a fuzzer sees a read past the end.
    }
    return bytes;
}

}  // namespace

FileBytes::FileBytes(const std::filesystem::path& path, bool (*recognises)(Bytes))
    : file_(std::fopen(path.c_str(), "re"), std::fclose) {
    const int file = static_cast<int>(checked(file_ == nullptr ? -1 : fileno(file_.get())));
    struct stat status{};
    checked(fstat(file, &status));
    const bool is_large = S_ISREG(status.st_mode) && status.st_size > largest_loaded_whole;
    parts_.push_back(is_large ? std::vector<std::uint8_t>() : drain(file, status.st_size, recognises));
    size_ = is_large ? status.st_size : parts_.back().size();
}

Bytes FileBytes::load(std::uint64_t offset, std::uint64_t count) {
    if (offset < last_offset_ || offset + count > last_offset_ + parts_.back().size()) {
        std::vector<std::uint8_t> part(std::min(std::max(count, smallest_part), size_ - offset));
        copy(offset, part.size(), part.data());
        parts_.push_back(std::move(part));
        last_offset_ = offset;
    }
    return Bytes(parts_.back()).subspan(offset - last_offset_, count);
}

void FileBytes::copy(std::uint64_t offset, std::uint64_t count, void* to) const {
    auto* bytes = static_cast<std::uint8_t*>(to);
    if (is_loaded_whole()) {
        std::copy_n(parts_.back().data() + offset, count, bytes);
        return;
    }
    for (std::uint64_t done = 0; done < count;) {
        const auto got =
            checked(TEMP_FAILURE_RETRY(pread(fileno(file_.get()), bytes + done, count - done, offset + done)));
        if (got == 0) {
            throw Shrank();
        }
        done += got;
    }
}

}  // namespace pixfuse::io
