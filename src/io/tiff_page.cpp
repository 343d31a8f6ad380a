#include "tiff_page.hpp"

#include <algorithm>
#include <optional>

#include "pixfuse/eval.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse::io {
namespace {

std::optional<DType> dtype_of_samples(int format, int bits) {
    if ((bits == 1 || bits == 2 || bits == 4) && format == SAMPLEFORMAT_UINT) {
        return DType::u8;
    }
    for (const DType dtype : {DType::u8, DType::s8, DType::u16, DType::s16, DType::u32, DType::s32, DType::u64,
                              DType::s64, DType::f16, DType::f32, DType::f64}) {
        const int integer_format = is_signed_integer(dtype) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
        if (size_of(dtype) * 8 == bits && format == (is_float(dtype) ? SAMPLEFORMAT_IEEEFP : integer_format)) {
            return dtype;
        }
    }
    return std::nullopt;
}

/// Gives each sample of `Bits` its own byte, times `scale`. Each row starts at a whole byte.
template <int Bits>
void unpack(const std::uint8_t* from, std::uint8_t* to, std::int64_t rows, std::int64_t samples, int scale) {
    for (std::int64_t y = 0; y < rows; ++y, from += (samples * Bits + 7) / 8, to += samples) {
        for (std::int64_t i = 0; i < samples; ++i) {
            to[i] = packed_sample(from, i, Bits) * scale;
        }
    }
}

/// Replaces the index that starts each pixel by its colours, and keeps the samples after it.
template <class T>
void look_up(std::span<const std::uint16_t> palette, const AnyView& stored, const AnyView& pixels) {
    const int extras = stored.shape.channels - 1, colours = pixels.shape.channels - extras;
    const auto* from = static_cast<const T*>(stored.data);
    auto* to = static_cast<T*>(pixels.data);
    for (const T* end = from + stored.shape.samples(); from != end; from += 1 + extras) {
        to = std::copy_n(&palette[*from * colours], colours, to);
        to = std::copy_n(from + 1, extras, to);
    }
}

}  // namespace

TiffPage::TiffPage(const Input& input, TiffFile& tiff)
    : input_(input),
      tiff_(tiff),
      bits_(tiff.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      stored_(tiff.stored_shape()),
      page_{.shape = stored_, .orientation = tiff.tag<std::uint16_t>(TIFFTAG_ORIENTATION)} {
    const int format = tiff.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
    const std::optional<DType> dtype = dtype_of_samples(format, bits_);
    if (!dtype) {
        input.fail("is a TIFF whose samples are not supported ({} bits, in sample format {})", bits_, format);
    }
    page_.dtype = *dtype;
    if (const auto depth = tiff.tag<std::uint32_t>(TIFFTAG_TILEDEPTH); tiff.is_tiled() && depth > 1) {
        input.fail("is a TIFF whose tiles are {} slices deep, which is not supported", depth);
    }
    std::uint16_t photometric = 0;
    if (TIFFGetField(tiff.get(), TIFFTAG_PHOTOMETRIC, &photometric) == 0) {
        input.fail_damaged("it does not say what its samples mean (no photometric interpretation)");
    }

    page_.has_alpha = tiff.has_alpha();

    const bool is_short = dtype == DType::u8 || dtype == DType::u16;
    if (photometric == PHOTOMETRIC_MINISWHITE && dtype != DType::u64) {
        // Signed and float samples have no white to count down from.
        colours_ = format == SAMPLEFORMAT_UINT ? Colours::inverted : Colours::stored;
    } else if (photometric == PHOTOMETRIC_PALETTE && is_short && (bits_ >= 8 || stored_.channels == 1)) {
        read_palette();
    } else if (photometric == PHOTOMETRIC_SEPARATED && is_short && stored_.channels >= 4) {
        page_.encoding = Encoding::cmyk;
    } else if (photometric == PHOTOMETRIC_YCBCR && dtype == DType::u8 && bits_ == 8 && stored_.channels == 3) {
        if (tiff.tag<std::uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG && !tiff.has_planes()) {
            TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        } else {
            colours_ = Colours::ycbcr;
        }
    } else if (photometric != PHOTOMETRIC_MINISBLACK && photometric != PHOTOMETRIC_RGB) {
        input.fail("is a TIFF whose colours are not supported (photometric interpretation {}, with {} {}-bit samples)",
                   photometric, stored_.channels, bits_);
    }
}

void TiffPage::read_palette() {
    std::uint16_t* maps[3] = {};
    tiff_.expect(TIFFGetField(tiff_.get(), TIFFTAG_COLORMAP, &maps[0], &maps[1], &maps[2]) != 0);
    const int count = 1 << bits_;
    const bool is_grey = std::equal(maps[0], maps[0] + count, maps[1]) && std::equal(maps[0], maps[0] + count, maps[2]);
    const int colours = is_grey ? 1 : 3;
    palette_.resize(count * colours);
    for (int i = 0; i < count * colours; ++i) {
        palette_[i] = maps[i % colours][i / colours];
    }
    // The entries have 16 bits, except from old writers, which left them at 8.
    if (page_.dtype == DType::u8 && std::ranges::max(palette_) > 255) {
        std::ranges::for_each(palette_, [](std::uint16_t& entry) { entry >>= 8; });
    }
    page_.shape.channels += colours - 1;
    colours_ = Colours::palette;
}

void TiffPage::decode_into(const AnyView& pixels) const {
    if (colours_ == Colours::palette) {
        decode_palette(pixels);
    } else if (colours_ == Colours::ycbcr) {
        decode_ycbcr(pixels);
    } else {
        decode_blocks(pixels);
    }
    if (colours_ == Colours::inverted) {
        eval_into(Stream::cpu(), pixels.channel(0), ~Expr(pixels.channel(0)));
    }
}

/// Decodes the strips or tiles, into whole samples.
void TiffPage::decode_blocks(const AnyView& samples) const {
    const bool tiled = tiff_.is_tiled();
    const int planes = tiff_.has_planes() ? stored_.channels : 1;
    const Shape block{tiled ? tiff_.tag<std::uint32_t>(TIFFTAG_TILELENGTH) : tiff_.rows_per_strip(),
                      tiled ? tiff_.tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : stored_.width, stored_.channels / planes};
    const bool in_place = !tiled && planes == 1;
    const Image scratch = in_place ? Image() : input_.allocate(Page{.shape = block, .dtype = page_.dtype}).pixels;
    const std::int64_t row_samples = block.width * block.channels, row_bytes = (row_samples * bits_ + 7) / 8;
    std::vector<std::uint8_t> packed(bits_ < 8 ? block.height * row_bytes : 0);
    const auto decode = [&](std::uint32_t index, std::uint8_t* to, std::int64_t rows) {
        tiff_.decode_block(index, bits_ < 8 ? packed.data() : to, rows * row_bytes);
        if (bits_ < 8) {
            const int scale = colours_ == Colours::palette ? 1 : 255 / ((1 << bits_) - 1);
            (bits_ == 1 ? unpack<1> : bits_ == 2 ? unpack<2> : unpack<4>)(packed.data(), to, rows, row_samples, scale);
        }
    };
    std::uint32_t index = 0;
    for (int plane = 0; plane < planes; ++plane) {
        for (std::int64_t y = 0; y < stored_.height; y += block.height) {
            for (std::int64_t x = 0; x < stored_.width; x += block.width) {
                const Box box{x, y, std::min(block.width, stored_.width - x),
                              std::min(block.height, stored_.height - y)};
                decode(index++, in_place ? row_of(samples, y) : row_of(scratch.view(), 0),
                       tiled ? block.height : box.height);
                if (!in_place) {
                    copy(Stream::cpu(), samples.crop(box).channel(plane, block.channels),
                         scratch.view().crop({0, 0, box.width, box.height}));
                }
            }
        }
    }
}

void TiffPage::decode_palette(const AnyView& pixels) const {
    const Image indices = input_.allocate(Page{.shape = stored_, .dtype = page_.dtype}).pixels;
    decode_blocks(indices.view());
    (page_.dtype == DType::u8 ? look_up<std::uint8_t> : look_up<std::uint16_t>)(palette_, indices.view(), pixels);
}

/// libtiff's converter knows the subsampling, the coefficients and the reference levels.
void TiffPage::decode_ycbcr(const AnyView& pixels) const {
    TIFF* file = tiff_.get();
    // It does not notice all the damage that `decode_block` does, and puts no limit on the size of a tile.
    const bool tiled = tiff_.is_tiled();
    const std::int64_t size = tiled ? TIFFTileSize(file) : TIFFStripSize(file), rows = tiff_.rows_per_strip();
    const Image block = input_.allocate(Page{.shape = {1, size / 4 + 1, 4}}).pixels;
    for (std::int64_t i = 0, y = 0; i < (tiled ? TIFFNumberOfTiles(file) : TIFFNumberOfStrips(file)); ++i) {
        tiff_.decode_block(i, block.view().data,
                           tiled ? size : TIFFVStripSize(file, std::min(rows, stored_.height - y)));
        y = y + rows < stored_.height ? y + rows : 0;
    }

    static_assert(std::endian::native == std::endian::little, "libtiff puts red in the low byte of a word");
    const Image rgba = input_.allocate(Page{.shape = {stored_.height, stored_.width, 4}}).pixels;
    // Asked for the file's own orientation, it turns nothing.
    tiff_.expect(TIFFReadRGBAImageOriented(file, stored_.width, stored_.height,
                                           static_cast<std::uint32_t*>(rgba.view().data), page_.orientation, 1) != 0);
    copy(Stream::cpu(), pixels, rgba.view().channel(0, 3));
}

}  // namespace pixfuse::io
