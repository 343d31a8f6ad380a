#include "file_bytes.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <new>

namespace pixfuse::io {
namespace {

constexpr std::int64_t largest_loaded_whole = std::int64_t{32} << 20;
constexpr std::uint64_t chunk_bytes = 1 << 14;

/// Reads to the end, which is probably after `expected` bytes, unless `recognises` rejects the first ones.
std::vector<std::uint8_t> drain(const Descriptor& file, std::size_t expected, bool (*recognises)(Bytes)) {
    constexpr std::size_t first_step = 1 << 12;
    std::vector<std::uint8_t> bytes(first_step);
    std::size_t filled = 0;
    while (filled < longest_signature || recognises({bytes.data(), filled})) {
        if (filled == bytes.size()) {
            bytes.resize(filled <= expected ? expected + 1 : 2 * filled);
        }
        const auto count = checked(TEMP_FAILURE_RETRY(::read(file.number(), &bytes[filled], bytes.size() - filled)));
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
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    struct stat status{};
    checked(fstat(file_.number(), &status));
    if (!S_ISREG(status.st_mode) || status.st_size <= largest_loaded_whole) {
        const auto drained = std::make_shared<std::vector<std::uint8_t>>(drain(file_, status.st_size, recognises));
        memory_ = {drained, drained->data()};
        size_ = drained->size();
        return;
    }
    // Only addresses are reserved. A chunk takes memory when it is loaded.
    size_ = status.st_size;
    void* data = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
        throw std::bad_alloc();
    }
    memory_ = {static_cast<std::uint8_t*>(data), [size = size_](void* reserved) { munmap(reserved, size); }};
    is_loaded_.resize(size_ / chunk_bytes + 1);
}

Bytes FileBytes::load(std::uint64_t offset, std::uint64_t count) {
    const std::uint64_t end = is_loaded_whole() ? 0 : (offset + count + chunk_bytes - 1) / chunk_bytes;
    for (std::uint64_t first = offset / chunk_bytes; first < end; ++first) {
        const std::uint64_t start = first * chunk_bytes;
        const auto from = is_loaded_.begin() + static_cast<std::int64_t>(first);
        const std::int64_t absent = std::find(from, is_loaded_.begin() + static_cast<std::int64_t>(end), true) - from;
        copy(start, std::min(absent * chunk_bytes, size_ - start), memory_.get() + start);
        std::fill_n(from, absent, true);
        first += absent;
    }
    return {memory_.get() + offset, count};
}

void FileBytes::copy(std::uint64_t offset, std::uint64_t count, void* to) const {
    auto* bytes = static_cast<std::uint8_t*>(to);
    if (is_loaded_whole()) {
        std::copy_n(memory_.get() + offset, count, bytes);
        return;
    }
    for (std::uint64_t done = 0; done < count;) {
        const auto got = checked(TEMP_FAILURE_RETRY(pread(file_.number(), bytes + done, count - done, offset + done)));
        if (got == 0) {
            throw Shrank();
        }
        done += got;
    }
}

}  // namespace pixfuse::io
