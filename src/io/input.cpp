#include "input.hpp"

#include <cstring>
#include <string>

namespace pixfuse::io {
namespace {

std::string describe(const Page& page) {
    return fmt::format("{} x {} with {} {} channel(s){}{} in orientation {}", page.shape.width, page.shape.height,
                       page.shape.channels, name_of(page.dtype), page.has_alpha ? " including alpha" : "",
                       page.data_range ? fmt::format(" up to {}", *page.data_range) : "", page.orientation);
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

template <class Call>
auto Input::reading(const Call& call) const {
    try {
        return call();
    } catch (const std::system_error& error) {
        fail("cannot be read: {}", error.code().message());
    } catch (const FileBytes::Shrank&) {
        fail("was truncated while it was being read");
    }
}

Input::Input(std::filesystem::path path, ReadOptions options, bool (*recognises)(Bytes))
    : path_(std::move(path)),
      options_(std::move(options)),
      file_(reading([&] { return std::make_shared<FileBytes>(path_, recognises); })) {}

void Input::expect(std::uint64_t offset, std::uint64_t count) const {
    if (offset > size() || count > size() - offset) {
        fail_truncated();
    }
}

Bytes Input::bytes(std::uint64_t offset, std::uint64_t count) const {
    expect(offset, count);
    return reading([&] { return file_->load(offset, count); });
}

void Input::copy(std::uint64_t offset, std::uint64_t count, void* to) const {
    expect(offset, count);
    reading([&] { file_->copy(offset, count, to); });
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
