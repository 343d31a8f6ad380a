#include "tiff/page.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "bool_images.hpp"

namespace pixfuse::io {
namespace {

std::optional<DType> dtype_of_samples(int format, int bits) {
    if (bits >= 1 && bits <= 16 && format == SAMPLEFORMAT_UINT) {
        return bits <= 8 ? DType::u8 : DType::u16;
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

/// Gives each sample of `Bits` its own byte or two, and scales those of under 8 bits to 255 if asked. Each row starts
/// at a whole byte, and the highest bits come first in either byte order.
template <int Bits>
void unpack(const std::uint8_t* from, void* samples, std::int64_t rows, std::int64_t row_samples, bool scale) {
    constexpr std::uint32_t largest = (1U << Bits) - 1;
    auto* to = static_cast<std::conditional_t<(Bits < 8), std::uint8_t, std::uint16_t>*>(samples);
    const std::uint32_t white = scale ? 255 : largest;
    for (std::int64_t y = 0; y < rows; ++y, from += (row_samples * Bits + 7) / 8, to += row_samples) {
        for (std::uint64_t i = 0; i < std::uint64_t(row_samples); ++i) {
            if constexpr (8 % Bits == 0) {
                to[i] = packed_sample(from, i, Bits) * (white / largest);
            } else {
                const std::uint8_t* at = from + i * Bits / 8;
                const std::uint32_t value = (at[0] << 16 | at[1] << 8 | at[2]) >> (24 - Bits - i * Bits % 8) & largest;
                to[i] = Bits < 8 ? (value * white + largest / 2) / largest : value;
            }
        }
    }
}

/// `unpack` reads this many bytes past the last sample.
constexpr std::int64_t unpack_slack = 2;

constexpr auto unpackers = []<int... Less>(std::integer_sequence<int, Less...>) {
    return std::array{unpack<Less + 1>...};
}(std::make_integer_sequence<int, 15>());

/// Expressions take no u64, but its bits can be compared and stored as s64.
AnyView computable(AnyView samples) {
    samples.dtype = samples.dtype == DType::u64 ? DType::s64 : samples.dtype;
    return samples;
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

TiffPage::TiffPage(const Input& input, TiffFile& tiff, const TiffPageOptions& options)
    : input_(input),
      tiff_(tiff),
      shift_(options.shift),
      bits_(tiff.tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
      stored_(tiff.stored_shape()),
      page_{.shape = stored_,
            .orientation = tiff.tag<std::uint16_t>(TIFFTAG_ORIENTATION),
            .has_alpha = tiff.has_alpha() && stored_.channels > 1},
      is_scaled_(bits_ < 8) {
    const int format = tiff.tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
    const std::optional<DType> dtype = dtype_of_samples(format, bits_);
    if (!dtype) {
        input.fail("is a TIFF whose samples are not supported ({} bits, in sample format {})", bits_, format);
    }
    page_.dtype = *dtype;
    if (const auto depth = tiff.tag<std::uint32_t>(TIFFTAG_TILEDEPTH); tiff.is_tiled() && depth > 1) {
        input.fail("is a TIFF whose tiles are {} slices deep, which is not supported", depth);
    }
    if (bits_ > 8 && bits_ < 16) {
        page_.data_range = (1 << bits_) - 1;
    }
    choose_colours(options.palette_indices);

    const std::string_view own = tiff.text(TIFFTAG_GDAL_NODATA);
    no_data_ = NoData::parse(own.empty() ? options.no_data : own, page_.dtype);
    if (no_data_ && is_scaled_) {
        no_data_ = no_data_->scaled_from((1 << bits_) - 1);
    }
}

/// What the file states, or else what its other tags imply.
int TiffPage::photometric() const {
    std::uint16_t stated = 0;
    if (TIFFGetField(tiff_.get(), TIFFTAG_PHOTOMETRIC, &stated) != 0) {
        return stated;
    }
    const int compression = tiff_.compression();
    if (compression == COMPRESSION_JPEG && stored_.channels > 1) {
        input_.fail_damaged("it does not say whether its JPEG data is RGB or YCbCr (no photometric interpretation)");
    }
    if (std::uint16_t* map = nullptr; TIFFGetField(tiff_.get(), TIFFTAG_COLORMAP, &map, &map, &map) != 0) {
        return PHOTOMETRIC_PALETTE;
    }
    const bool is_fax = compression >= COMPRESSION_CCITTRLE && compression <= COMPRESSION_CCITTFAX4;
    return is_fax ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK;
}

void TiffPage::choose_colours(bool palette_indices) {
    constexpr int linear_raw = 34892;
    const int kind = photometric();
    const bool is_short = page_.dtype == DType::u8 || page_.dtype == DType::u16;
    if (kind == PHOTOMETRIC_MINISWHITE) {
        // Deeper samples are measurements, which the tag only says how to display.
        colours_ = page_.dtype == DType::u8 ? Colours::inverted : Colours::stored;
        white_is_zero_ = true;
    } else if (kind == PHOTOMETRIC_PALETTE && is_short && (bits_ >= 8 || stored_.channels == 1)) {
        is_scaled_ = false;
        page_.data_range.reset();
        if (!palette_indices) {
            read_palette();
        }
    } else if (kind == PHOTOMETRIC_SEPARATED && is_short && !page_.data_range && stored_.channels >= 4) {
        page_.encoding = Encoding::cmyk;
    } else if (kind == PHOTOMETRIC_YCBCR && page_.dtype == DType::u8 && bits_ == 8 && stored_.channels == 3) {
        if (tiff_.compression() == COMPRESSION_JPEG && !tiff_.has_planes()) {
            TIFFSetField(tiff_.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        } else {
            colours_ = Colours::ycbcr;
        }
    } else if (kind == PHOTOMETRIC_CFA || kind == linear_raw) {
        input_.fail("is a camera raw file, whose sensor data is not a picture yet: develop it first");
    } else if (kind != PHOTOMETRIC_MINISBLACK && kind != PHOTOMETRIC_RGB && kind != PHOTOMETRIC_MASK) {
        input_.fail("is a TIFF whose colours are not supported (photometric interpretation {}, with {} {}-bit samples)",
                    kind, stored_.channels, bits_);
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

void TiffPage::decode_into(const AnyView& pixels, const AnyView& valid) const {
    const Image indices =
        colours_ == Colours::palette ? input_.allocate(Page{.shape = stored_, .dtype = page_.dtype}).pixels : Image();
    const AnyView& samples = colours_ == Colours::palette ? indices.view() : pixels;
    if (colours_ == Colours::ycbcr) {
        decode_ycbcr(samples);
    } else {
        decode_blocks(samples);
    }
    if (no_data_ && valid.data != nullptr) {
        find_valid(samples, valid);
    }
    if (colours_ == Colours::palette) {
        (page_.dtype == DType::u8 ? look_up<std::uint8_t> : look_up<std::uint16_t>)(palette_, samples, pixels);
    } else if (colours_ == Colours::inverted) {
        eval_into(Stream::cpu(), pixels.channel(0), ~Expr(pixels.channel(0)));
    }
}

void TiffPage::find_valid(const AnyView& samples, const AnyView& valid) const {
    // Alpha is not compared with the no-data value, since 0 and 255 are its usual values.
    const int colours = samples.shape.channels - (page_.has_alpha ? 1 : 0);
    const Expr missing = no_data_->marks(computable(samples.channel(0, colours)));
    fill_channels(valid, ~all_channels(missing));
    if (valid.shape.channels == samples.shape.channels) {
        eval_into(Stream::cpu(), valid.channel(0, colours), ~missing);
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
    const bool is_packed = bits_ % 8 != 0;
    std::vector<std::uint8_t> packed(is_packed ? block.height * row_bytes + unpack_slack : 0);
    const auto decode = [&](std::uint32_t index, std::uint8_t* to, std::int64_t rows) {
        if (tiff_.omits_block(index)) {
            eval_into(Stream::cpu(), computable(AnyView::interleaved(to, page_.dtype, {rows, row_samples})),
                      no_data_ ? no_data_->value() : Expr(0));
            return;
        }
        tiff_.decode_block(index, is_packed ? packed.data() : to, rows * row_bytes, shift_);
        if (is_packed) {
            unpackers[bits_ - 1](packed.data(), to, rows, row_samples, is_scaled_);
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

/// libtiff's converter knows the subsampling, the coefficients and the reference levels.
void TiffPage::decode_ycbcr(const AnyView& pixels) const {
    TIFF* file = tiff_.get();
    // It does not notice all the damage that `decode_block` does, and puts no limit on the size of a tile. The check
    // has its own handle, since the decoder of old-style JPEG cannot start again.
    TiffFile checker(input_);
    checker.expect(checker.set_directory(tiff_.directory()));
    const bool tiled = tiff_.is_tiled();
    const std::int64_t size = tiled ? TIFFTileSize(file) : TIFFStripSize(file), rows = tiff_.rows_per_strip();
    const Image block = input_.allocate(Page{.shape = {1, size / 4 + 1, 4}}).pixels;
    for (std::int64_t i = 0, y = 0; i < (tiled ? TIFFNumberOfTiles(file) : TIFFNumberOfStrips(file)); ++i) {
        checker.decode_block(i, block.view().data,
                             tiled ? size : TIFFVStripSize(file, std::min(rows, stored_.height - y)));
        y = y + rows < stored_.height ? y + rows : 0;
    }

    static_assert(std::endian::native == std::endian::little, "libtiff puts red in the low byte of a word");
    const Image rgba = input_.allocate(Page{.shape = {stored_.height, stored_.width, 4}}).pixels;
    // Asking for the file's own orientation stops libtiff from flipping the image.
    tiff_.expect(TIFFReadRGBAImageOriented(file, stored_.width, stored_.height,
                                           static_cast<std::uint32_t*>(rgba.view().data), page_.orientation, 1) != 0);
    copy(Stream::cpu(), pixels, rgba.view().channel(0, 3));
}

}  // namespace pixfuse::io
