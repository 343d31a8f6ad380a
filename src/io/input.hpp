#pragma once

// A file that is being read, and the checks that every format shares.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "file_bytes.hpp"
#include "pixfuse/io.hpp"

namespace pixfuse::io {

inline std::string_view text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

/// The unsigned number that up to four bytes hold.
inline std::uint32_t number_in(Bytes bytes, std::endian order) {
    std::uint32_t number = 0;
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        number = number << 8 | bytes[order == std::endian::big ? i : bytes.size() - 1 - i];
    }
    return number;
}

/// Sample `index` of a row of 1, 2, 4 or 8 `bits` each, whose first is in the highest bits.
inline std::uint8_t packed_sample(const std::uint8_t* row, std::uint64_t index, std::uint32_t bits) {
    return row[index * bits / 8] >> (8 - bits - index * bits % 8) & ((1U << bits) - 1);
}

/// Appends the lowest `size` bytes of a number.
inline void append_number(std::string& bytes, std::uint64_t number, int size, std::endian order) {
    for (int i = 0; i < size; ++i) {
        bytes += static_cast<char>(number >> 8 * (order == std::endian::big ? size - 1 - i : i));
    }
}

/// The first sample of a row of interleaved pixels.
inline std::uint8_t* row_of(const AnyView& view, std::int64_t y, std::int64_t item = 0) {
    return static_cast<std::uint8_t*>(view.data) + item * view.strides.batch + y * view.strides.row;
}

/// Copies `samples` of `size` bytes each, between this machine's byte order and `order`.
void copy_samples(std::uint8_t* to, const std::uint8_t* from, std::size_t samples, int size, std::endian order);

/// Takes ownership of what a C library has just allocated, and throws if that is null.
template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* allocated, void (*release)(T*)) {
    return {allocated != nullptr ? allocated : throw std::bad_alloc(), release};
}

/// What the samples of a page mean.
enum class Encoding : std::uint8_t { plain, cmyk, inverted_cmyk };

/// A page or frame as it is stored. Pages that are equal can share a batch.
struct Page {
    Shape shape{};
    DType dtype = DType::u8;
    Encoding encoding = Encoding::plain;
    int orientation = 1;  ///< As EXIF counts them.
    bool has_alpha = false;
    std::optional<double> data_range{};

    friend bool operator==(const Page&, const Page&) = default;
};

struct PageRange {
    int first = 0;
    int count = 1;
};

/// A batch of pages as they are stored.
struct Decoded {
    Page page;
    Image pixels;
    /// Which samples hold data, in one channel or in one for each.
    std::optional<Image> valid{};
    bool is_lossy = false;
    bool from_palette = false;  ///< The pixels are the colours of a palette.
    bool white_is_zero = false;
};

class Input {
public:
    /// A pipe is read to its end, unless `recognises` rejects its first bytes.
    Input(std::filesystem::path path, ReadOptions options, bool (*recognises)(Bytes));

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] const ReadOptions& options() const { return options_; }

    /// The same contents, to be read with other options.
    [[nodiscard]] Input with(ReadOptions options) const {
        Input other = *this;
        other.options_ = std::move(options);
        return other;
    }

    [[nodiscard]] bool is_in_memory() const { return file_->is_loaded_whole(); }
    [[nodiscard]] std::uint64_t size() const { return file_->size(); }

    /// The whole file. A decoder that needs only a part at a time asks for that.
    [[nodiscard]] Bytes bytes() const { return bytes(0, size()); }

    /// Up to `count` bytes: fewer at the end of the file.
    [[nodiscard]] Bytes up_to(std::uint64_t offset, std::uint64_t count) const {
        return offset < size() ? bytes(offset, std::min(count, size() - offset)) : Bytes();
    }

    /// These refuse the file as truncated if it ends too soon.
    [[nodiscard]] Bytes bytes(std::uint64_t offset, std::uint64_t count) const;
    void copy(std::uint64_t offset, std::uint64_t count, void* to) const;
    void expect(std::uint64_t offset, std::uint64_t count) const;
    [[nodiscard]] std::uint32_t number(std::uint64_t offset, int size, std::endian order) const {
        return number_in(bytes(offset, size), order);
    }

    /// The pages that the caller wants, of the file's `count`.
    [[nodiscard]] PageRange choose_pages(int count) const;

    /// For a file of `count` frames whose first alone can be decoded: refuses it unless the caller asked for that one.
    void expect_first_frame(std::uint64_t count) const;

    /// Memory for the chosen pages, which must be alike and within the limits.
    [[nodiscard]] Decoded allocate(std::span<const Page> pages) const;
    [[nodiscard]] Decoded allocate(const Page& page, int count = 1) const;

    /// Throws a `FileError` whose message is the file's name followed by this text.
    template <class... Args>
    [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
        throw_error(fmt::format(format, std::forward<Args>(args)...));
    }
    [[noreturn]] void fail_truncated() const { throw_error("is truncated"); }
    [[noreturn]] void fail_damaged(std::string_view how) const { fail("is damaged: {}", how); }

private:
    [[noreturn]] void throw_error(std::string_view predicate) const;

    /// Names the file in the errors of `FileBytes`.
    template <class Call>
    auto reading(const Call& call) const;

    std::filesystem::path path_;
    ReadOptions options_;
    std::shared_ptr<FileBytes> file_;
};

}  // namespace pixfuse::io
