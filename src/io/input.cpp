#include "input.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "descriptor.hpp"

namespace pixfuse::io {
namespace {

// If a mapped file shrinks, as one that is being replaced does, the process gets SIGBUS. So only files that are too
// large to copy are mapped.
constexpr std::int64_t largest_copied = std::int64_t{32} << 20;

/// Reads to the end, which is probably after `expected` bytes, unless `recognises` rejects the first ones.
std::vector<std::uint8_t> drain(const Descriptor& file, std::size_t expected, bool (*recognises)(Bytes)) {
    constexpr std::size_t first_step = 1 << 12;
    constexpr std::size_t longest_signature = 18;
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

std::string describe(const Page& page) {
    return fmt::format("{} x {} with {} {} channel(s) in orientation {}", page.shape.width, page.shape.height,
                       page.shape.channels, name_of(page.dtype), page.orientation);
}

template <int Size>
void reverse_samples(std::uint8_t* to, const std::uint8_t* from, std::size_t samples) {
    for (std::size_t i = 0; i < samples * Size; i += Size) {
        std::reverse_copy(from + i, from + i + Size, to + i);
    }
}

}  // namespace

void copy_samples(std::uint8_t* to, const std::uint8_t* from, std::size_t samples, int size, std::endian order) {
    if (size == 1 || order == std::endian::native) {
        std::memcpy(to, from, samples * size);
    } else {
        (size == 2 ? reverse_samples<2> : reverse_samples<4>)(to, from, samples);
    }
}

Input::Input(std::filesystem::path path, ReadOptions options, bool (*recognises)(Bytes))
    : path_(std::move(path)), options_(std::move(options)) {
    try {
        const Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
        struct stat status{};
        checked(fstat(file.number(), &status));
        if (S_ISREG(status.st_mode) && status.st_size > largest_copied) {
            const auto size = static_cast<std::size_t>(status.st_size);
            void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
            checked(data == MAP_FAILED ? -1 : 0);  // NOLINT(performance-no-int-to-ptr)
            memory_ = {data, [size](void* mapped) { munmap(mapped, size); }};
            bytes_ = {static_cast<const std::uint8_t*>(data), size};
        } else {
            const auto drained = std::make_shared<std::vector<std::uint8_t>>(drain(file, status.st_size, recognises));
            memory_ = drained;
            bytes_ = *drained;
        }
    } catch (const std::system_error& error) {
        fail("cannot be read: {}", error.code().message());
    }
}

Bytes Input::bytes(std::uint64_t offset, std::uint64_t count) const {
    if (offset > bytes_.size() || count > bytes_.size() - offset) {
        fail_truncated();
    }
    return bytes_.subspan(offset, count);
}

PageRange Input::choose_pages(int count) const {
    if (!options_.page) {
        return {0, count};
    }
    if (*options_.page < 0 || *options_.page >= count) {
        fail("has no page {}: it has {}, counted from 0", *options_.page, count);
    }
    return {*options_.page, 1};
}

void Input::expect_first_frame(std::uint64_t count) const {
    if (count > 1 && options_.page != 0) {
        fail("has {} frames, of which only the first can be read: ask for page 0 (--page 0)", count);
    }
    static_cast<void>(choose_pages(1));
}

Decoded Input::allocate(std::span<const Page> pages) const {
    const auto odd = std::ranges::find_if(pages, [&](const Page& page) { return page != pages.front(); });
    if (odd != pages.end()) {
        fail("has {} pages that are not alike (page 0 is {}, and page {} is {}): ask for one page (--page)",
             pages.size(), describe(pages.front()), odd - pages.begin(), describe(*odd));
    }
    return allocate(pages.front(), static_cast<int>(pages.size()));
}

Decoded Input::allocate(const Page& page, int count) const {
    Shape shape = page.shape;
    shape.batch = count;
    if (std::min(shape.width, shape.height) <= 0 || std::max(shape.width, shape.height) > INT32_MAX) {
        fail_damaged(fmt::format("its size is {} x {}", shape.width, shape.height));
    }
    if (shape.width * shape.height > options_.max_pixels / count) {
        fail("has {} x {} pixels{}, and the limit is {} pixels (max_pixels, --max-pixels)", shape.width, shape.height,
             count > 1 ? fmt::format(" on each of {} pages", count) : "", options_.max_pixels);
    }
    if (shape.channels < 1 || shape.channels > max_channels) {
        fail("has {} channels, and the limit is {}", shape.channels, max_channels);
    }
    if (options_.before_allocating) {
        options_.before_allocating(shape.samples() * size_of(page.dtype));
    }
    return {page, Image(Stream::cpu(), shape, page.dtype)};
}

void Input::throw_error(std::string_view predicate) const {
    throw FileError(fmt::format("[read] '{}' {}", path_.string(), predicate));
}

}  // namespace pixfuse::io
