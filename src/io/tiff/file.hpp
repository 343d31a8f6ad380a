#pragma once

#include <tiffio.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "input.hpp"

namespace pixfuse::io {

/// A libtiff handle on an `Input`, which collects errors and warnings for this file alone.
class TiffFile {
public:
    explicit TiffFile(const Input& input);
    TiffFile(const TiffFile&) = delete;
    TiffFile& operator=(const TiffFile&) = delete;

    [[nodiscard]] TIFF* get() const { return tiff_.get(); }

    /// A tag of the current directory, its default, or else zero.
    template <class T>
    [[nodiscard]] T tag(std::uint32_t id) const {
        T value{};
        TIFFGetFieldDefaulted(get(), id, &value);
        return value;
    }

    /// An ASCII tag of the current directory, which libtiff need not know; empty if there is none.
    [[nodiscard]] std::string_view text(std::uint32_t id) const;

    [[nodiscard]] Shape stored_shape() const {
        return {tag<std::uint32_t>(TIFFTAG_IMAGELENGTH), tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
                tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL)};
    }
    [[nodiscard]] int compression() const { return tag<std::uint16_t>(TIFFTAG_COMPRESSION); }
    [[nodiscard]] bool is_tiled() const { return TIFFIsTiled(get()) != 0; }
    [[nodiscard]] bool has_planes() const { return tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE; }
    [[nodiscard]] std::int64_t rows_per_strip() const {
        return std::min(tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), tag<std::uint32_t>(TIFFTAG_IMAGELENGTH));
    }

    [[nodiscard]] bool has_alpha() const;

    /// How many values a tag has that libtiff does not know; 0 if there is none.
    [[nodiscard]] std::uint32_t count_of_private(std::uint32_t id) const;

    /// Whether the current directory's compression may have changed the samples.
    [[nodiscard]] bool is_lossy() const;

    /// The bytes from the start of the current directory's first strip to the end of its last.
    [[nodiscard]] std::uint64_t strips_extent() const;

    /// The offset of the current directory.
    [[nodiscard]] std::uint64_t directory() const { return directory_; }

    /// Makes the directory at this offset the current one, if it can be read.
    [[nodiscard]] bool set_directory(std::uint64_t directory);

    /// Moves on to the next directory, if there is one.
    bool next_directory();

    /// Whether a sparse file leaves out strip or tile `index`.
    [[nodiscard]] bool omits_block(std::uint32_t index) const;

    /// Decodes strip or tile `index`, which must give all of `size` bytes. It lies `shift` bytes past where the
    /// directory says, as in the later planes of a stack that lists only the first.
    void decode_block(std::uint32_t index, void* to, std::int64_t size, std::uint64_t shift = 0);

    /// Refuses the file, with libtiff's reason, if a call did not succeed.
    void expect(bool succeeded) const;

private:
    void note_error(const char* format, va_list arguments);
    void note_warning(std::string_view module, const char* format, va_list arguments);
    tmsize_t read(void* to, tmsize_t wanted);
    [[nodiscard]] std::vector<std::uint8_t> stored(std::uint64_t offset, std::uint64_t count) const;
    void verify_deflate(std::uint64_t offset, std::uint64_t count, Bytes decoded) const;

    const Input& input_;
    std::uint64_t position_ = 0;
    std::uint64_t directory_ = 0;
    std::string complaint_;
    std::exception_ptr read_failure_;  ///< It cannot be thrown through libtiff.
    bool may_have_spare_bytes_ = true;
    bool lists_too_few_blocks_ = false;
    std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace pixfuse::io
