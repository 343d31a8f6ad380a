#include "tiff_file.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <cstdio>
#include <vector>

namespace pixfuse::io {
namespace {

int keep_error(TIFF* /*tiff*/, void* complaint, const char* /*module*/, const char* format, va_list arguments) {
    auto& kept = *static_cast<std::string*>(complaint);
    if (kept.empty()) {
        char text[256];
        std::vsnprintf(text, sizeof text, format, arguments);
        kept = text;
    }
    return 1;
}

// Most warnings are about private tags, but these codecs warn of damage and then carry on.
int keep_warning(TIFF* tiff, void* complaint, const char* module, const char* format, va_list arguments) {
    const std::string_view from = module == nullptr ? "" : module;
    const bool is_damage = from == "JPEGLib" || from.starts_with("PackBits") || from.starts_with("Fax");
    return is_damage ? keep_error(tiff, complaint, module, format, arguments) : 1;
}

}  // namespace

TiffFile::TiffFile(const Input& input) : input_(input) {
    static constexpr auto of = [](thandle_t handle) -> TiffFile& { return *static_cast<TiffFile*>(handle); };
    const auto size = [](thandle_t handle) -> toff_t { return of(handle).input_.bytes().size(); };
    const auto read = [](thandle_t handle, void* to, tmsize_t wanted) -> tmsize_t {
        const Bytes all = of(handle).input_.bytes();
        const Bytes rest = all.subspan(std::min<std::uint64_t>(of(handle).position_, all.size()));
        const auto count = std::min(wanted, std::ssize(rest));
        std::copy_n(rest.data(), count, static_cast<std::uint8_t*>(to));
        of(handle).position_ += count;
        return count;
    };
    const auto seek = [](thandle_t handle, toff_t offset, int from) -> toff_t {
        TiffFile& file = of(handle);
        const toff_t end = from == SEEK_END ? file.input_.bytes().size() : 0;
        return file.position_ = offset + (from == SEEK_CUR ? file.position_ : end);
    };
    const auto map = [](thandle_t handle, void** start, toff_t* count) {
        *start = const_cast<std::uint8_t*>(of(handle).input_.bytes().data());
        *count = of(handle).input_.bytes().size();
        return 1;
    };
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, &complaint_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_warning, &complaint_);
    tiff_.reset(TIFFClientOpenExt(
        "TIFF", "r", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
        [](thandle_t) { return 0; }, size, map, [](thandle_t, void*, toff_t) {}, options.get()));
    expect(tiff_ != nullptr);
}

std::string_view TiffFile::text(std::uint32_t id) const {
    const TIFFField* field = TIFFFindField(get(), id, TIFF_ANY);
    const char* text = nullptr;
    if (field == nullptr || TIFFFieldDataType(field) != TIFF_ASCII) {
        return {};
    }
    if (TIFFFieldPassCount(field) == 0) {
        return TIFFGetField(get(), id, &text) != 0 && text != nullptr ? text : "";
    }
    std::uint32_t count = 0;
    TIFFGetField(get(), id, &count, &text);
    const std::string_view all(text, count);
    return all.substr(0, all.find('\0'));
}

bool TiffFile::has_alpha() const {
    std::uint16_t count = 0;
    const std::uint16_t* kinds = nullptr;
    if (TIFFGetField(get(), TIFFTAG_EXTRASAMPLES, &count, &kinds) == 0 || count == 0) {
        // OpenCV writes RGBA without the tag.
        return tag<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_RGB && stored_shape().channels == 4;
    }
    return kinds[count - 1] == EXTRASAMPLE_ASSOCALPHA || kinds[count - 1] == EXTRASAMPLE_UNASSALPHA;
}

bool TiffFile::next_directory() {
    if (TIFFLastDirectory(get()) != 0) {
        return false;
    }
    complaint_.clear();
    expect(TIFFReadDirectory(get()) != 0);
    return true;
}

void TiffFile::decode_block(std::uint32_t index, void* to, std::int64_t size) {
    const Bytes stored = input_.bytes(TIFFGetStrileOffset(get(), index), TIFFGetStrileByteCount(get(), index));
    complaint_.clear();
    const auto decode = is_tiled() ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    expect(decode(get(), index, to, size) == size && complaint_.empty());
    const auto compression = tag<std::uint16_t>(TIFFTAG_COMPRESSION);
    if ((compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE) &&
        tag<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB) {
        verify_deflate(stored, {static_cast<const std::uint8_t*>(to), static_cast<std::size_t>(size)});
    }
}

// libtiff stops once the block is full, before the checksum, so it misses damage that makes the stream longer.
void TiffFile::verify_deflate(Bytes stored, Bytes decoded) const {
    if (stored.size() >= 4 &&
        libdeflate_adler32(1, decoded.data(), decoded.size()) == number_in(stored.last(4), std::endian::big)) {
        return;
    }
    // The checksum is of the bytes before prediction, and a last strip may hold rows that the image does not have.
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (inflater == nullptr) {
        throw std::bad_alloc();
    }
    std::size_t size = is_tiled() ? TIFFTileSize(get()) : TIFFStripSize(get());
    std::vector<std::uint8_t> inflated(size);
    if (libdeflate_zlib_decompress(inflater.get(), stored.data(), stored.size(), inflated.data(), size, &size) !=
        LIBDEFLATE_SUCCESS) {
        input_.fail_damaged("a compressed block does not match its checksum");
    }
}

void TiffFile::expect(bool succeeded) const {
    if (!succeeded) {
        input_.fail("is truncated, damaged or not supported: {}",
                    complaint_.empty() ? "libtiff cannot decode it" : complaint_);
    }
}

}  // namespace pixfuse::io
