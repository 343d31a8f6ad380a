#pragma once

#include <tiffio.h>

#include <algorithm>
#include <memory>
#include <string>

#include "input.hpp"

namespace pixfuse::io {

/// libtiff on a file in memory, with its complaints kept for this file alone.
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
    [[nodiscard]] bool is_tiled() const { return TIFFIsTiled(get()) != 0; }
    [[nodiscard]] bool has_planes() const { return tag<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE; }
    [[nodiscard]] std::int64_t rows_per_strip() const {
        return std::min(tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), tag<std::uint32_t>(TIFFTAG_IMAGELENGTH));
    }

    [[nodiscard]] bool has_alpha() const;

    /// Moves on to the next directory, if there is one.
    bool next_directory();

    /// Decodes strip or tile `index`, which must give all of `size` bytes.
    void decode_block(std::uint32_t index, void* to, std::int64_t size);

    /// Refuses the file, with libtiff's reason, if a call did not succeed.
    void expect(bool succeeded) const;

private:
    void verify_deflate(Bytes stored, Bytes decoded) const;

    const Input& input_;
    std::uint64_t position_ = 0;
    std::string complaint_;
    std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace pixfuse::io
