#include "tiff/file.hpp"

#include <libdeflate.h>

#include <cstdio>

namespace pixfuse::io {
namespace {

/// Whether a long run of zeros has coded data after it. A JPEG that was damaged so may end early, with bytes to spare.
bool has_hole(Bytes jpeg) {
    constexpr std::ptrdiff_t long_run = 64, marker_bytes = 2;
    const auto run = std::search_n(jpeg.begin(), jpeg.end(), long_run, 0);
    return jpeg.end() - std::find_if(run, jpeg.end(), [](std::uint8_t byte) { return byte != 0; }) > marker_bytes;
}

}  // namespace

TiffFile::TiffFile(const Input& input) : input_(input) {
    static constexpr auto of = [](thandle_t handle) -> TiffFile& { return *static_cast<TiffFile*>(handle); };
    const auto size = [](thandle_t handle) -> toff_t { return of(handle).input_.size(); };
    const auto read = [](thandle_t handle, void* to, tmsize_t wanted) { return of(handle).read(to, wanted); };
    const auto seek = [](thandle_t handle, toff_t offset, int from) -> toff_t {
        TiffFile& file = of(handle);
        const toff_t end = from == SEEK_END ? file.input_.size() : 0;
        return file.position_ = offset + (from == SEEK_CUR ? file.position_ : end);
    };
    const auto map = [](thandle_t handle, void** start, toff_t* count) {
        if (!of(handle).input_.is_in_memory()) {
            return 0;
        }
        *start = const_cast<std::uint8_t*>(of(handle).input_.bytes().data());
        *count = of(handle).input_.size();
        return 1;
    };
    const auto on_error = [](TIFF*, void* handle, const char* /*module*/, const char* format, va_list arguments) {
        of(handle).note_error(format, arguments);
        return 1;
    };
    const auto on_warning = [](TIFF*, void* handle, const char* module, const char* format, va_list arguments) {
        of(handle).note_warning(module == nullptr ? "" : module, format, arguments);
        return 1;
    };
    const auto options = owned(TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
    tiff_.reset(TIFFClientOpenExt(
        "TIFF", "r", this, read, [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; }, seek,
        [](thandle_t) { return 0; }, size, map, [](thandle_t, void*, toff_t) {}, options.get()));
    expect(tiff_ != nullptr);
    directory_ = TIFFCurrentDirOffset(get());
}

void TiffFile::note_error(const char* format, va_list arguments) {
    if (complaint_.empty()) {
        char text[256];
        std::vsnprintf(text, sizeof text, format, arguments);
        complaint_ = text;
    }
}

// Most warnings are about private tags, but some codecs warn of damage and then carry on.
void TiffFile::note_warning(std::string_view module, const char* format, va_list arguments) {
    lists_too_few_blocks_ = lists_too_few_blocks_ || module == "TIFFFetchStripThing";
    const bool is_jpeg = module == "JPEGLib" || module == "LibJpeg";
    if (complaint_.empty() && (is_jpeg || module.starts_with("PackBits") || module.starts_with("Fax"))) {
        note_error(format, arguments);
        // libjpeg passes on only its first warning, but spare bytes before the end marker come after all the pixels.
        if (may_have_spare_bytes_ && complaint_.ends_with("extraneous bytes before marker 0xd9")) {
            complaint_.clear();
        }
    }
}

tmsize_t TiffFile::read(void* to, tmsize_t wanted) {
    const std::uint64_t start = std::min(position_, input_.size());
    const std::uint64_t count = std::min<std::uint64_t>(wanted, input_.size() - start);
    try {
        input_.copy(start, count, to);
    } catch (const FileError&) {
        read_failure_ = std::current_exception();
        return 0;
    }
    position_ += count;
    return static_cast<tmsize_t>(count);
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

std::uint32_t TiffFile::count_of_private(std::uint32_t id) const {
    const TIFFField* field = TIFFFindField(get(), id, TIFF_ANY);
    std::uint32_t count = 0;
    const void* values = nullptr;
    if (field != nullptr && TIFFFieldIsAnonymous(field) != 0) {
        TIFFGetField(get(), id, &count, &values);
    }
    return count;
}

bool TiffFile::is_lossy() const {
    if (compression() == COMPRESSION_WEBP) {
        constexpr std::uint64_t first_chunk_at = 12;
        return text_of(input_.up_to(TIFFGetStrileOffset(get(), 0) + first_chunk_at, 4)) != "VP8L";
    }
    return compression() == COMPRESSION_JPEG || compression() == COMPRESSION_OJPEG;
}

std::uint64_t TiffFile::strips_extent() const {
    const std::uint32_t last = TIFFNumberOfStrips(get()) - 1;
    return TIFFGetStrileOffset(get(), last) + TIFFGetStrileByteCount(get(), last) - TIFFGetStrileOffset(get(), 0);
}

bool TiffFile::set_directory(std::uint64_t directory) {
    complaint_.clear();
    if (directory != directory_) {
        directory_ = directory != 0 && TIFFSetSubDirectory(get(), directory) != 0 ? directory : 0;
    }
    return directory_ != 0;
}

bool TiffFile::next_directory() {
    if (TIFFLastDirectory(get()) != 0) {
        return false;
    }
    complaint_.clear();
    expect(TIFFReadDirectory(get()) != 0);
    directory_ = TIFFCurrentDirOffset(get());
    return true;
}

bool TiffFile::omits_block(std::uint32_t index) const {
    // libtiff fills a short list of blocks with zeros too. Old-style JPEG may have its data elsewhere.
    return TIFFGetStrileOffset(get(), index) == 0 && TIFFGetStrileByteCount(get(), index) == 0 &&
           !lists_too_few_blocks_ && compression() != COMPRESSION_OJPEG;
}

std::vector<std::uint8_t> TiffFile::stored(std::uint64_t offset, std::uint64_t count) const {
    std::vector<std::uint8_t> bytes(count);
    input_.copy(offset, count, bytes.data());
    return bytes;
}

void TiffFile::decode_block(std::uint32_t index, void* to, std::int64_t size, std::uint64_t shift) {
    const std::uint64_t offset = TIFFGetStrileOffset(get(), index) + shift,
                        count = TIFFGetStrileByteCount(get(), index);
    input_.expect(offset, count);
    complaint_.clear();
    if (shift != 0 || compression() == COMPRESSION_JPEG) {
        std::vector<std::uint8_t> bytes = stored(offset, count);
        if (compression() == COMPRESSION_JPEG) {
            may_have_spare_bytes_ = !has_hole(bytes);
            // If the end marker is missing, libjpeg then warns only of missing pixels.
            bytes.insert(bytes.end(), {0xff, 0xd9});
        }
        expect(TIFFReadFromUserBuffer(get(), index, bytes.data(), std::ssize(bytes), to, size) != 0 &&
               complaint_.empty());
        return;
    }
    const auto decode = is_tiled() ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    expect(decode(get(), index, to, size) == size && complaint_.empty());
    if ((compression() == COMPRESSION_ADOBE_DEFLATE || compression() == COMPRESSION_DEFLATE) &&
        tag<std::uint16_t>(TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB) {
        verify_deflate(offset, count, {static_cast<const std::uint8_t*>(to), static_cast<std::size_t>(size)});
    }
}

// libtiff stops once the block is full, before the checksum, so it misses damage that makes the stream longer.
void TiffFile::verify_deflate(std::uint64_t offset, std::uint64_t count, Bytes decoded) const {
    if (count >= 4 && libdeflate_adler32(1, decoded.data(), decoded.size()) ==
                          number_in(stored(offset + count - 4, 4), std::endian::big)) {
        return;
    }
    // The checksum is of the bytes before prediction, and a last strip may hold rows that the image does not have.
    const auto inflater = owned(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    std::size_t size = is_tiled() ? TIFFTileSize(get()) : TIFFStripSize(get());
    std::vector<std::uint8_t> inflated(size);
    if (libdeflate_zlib_decompress(inflater.get(), stored(offset, count).data(), count, inflated.data(), size, &size) !=
        LIBDEFLATE_SUCCESS) {
        input_.fail_damaged("a compressed block does not match its checksum");
    }
}

void TiffFile::expect(bool succeeded) const {
    if (read_failure_) {
        std::rethrow_exception(read_failure_);
    }
    if (!succeeded) {
        input_.fail("is truncated, damaged or not supported: {}",
                    complaint_.empty() ? "libtiff cannot decode it" : complaint_);
    }
}

}  // namespace pixfuse::io
