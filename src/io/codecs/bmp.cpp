// BMP. libvips has no decoder for it but ImageMagick, an optional module whose usual policy stops at 16,000 pixels a
// side, which line-scan cameras exceed.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "codecs/row_reader.hpp"
#include "formats.hpp"

namespace pixfuse::io {
namespace {

enum class Compression : std::uint8_t { none, run_length_8, run_length_4, bit_fields, alpha_bit_fields = 6 };

struct Header {
    std::int64_t width = 0;
    std::int64_t height = 0;
    bool top_down = false;
    std::uint32_t bits = 0;
    Compression compression = Compression::none;
    std::uint64_t pixels_at = 0;
    std::array<std::uint32_t, 4> masks{};  ///< Of red, green, blue and alpha.
    std::array<std::array<std::uint8_t, 3>, 256> palette{};

    [[nodiscard]] bool has_runs() const {
        return compression == Compression::run_length_8 || compression == Compression::run_length_4;
    }
    [[nodiscard]] int channels() const {
        if (bits > 8) {
            return masks[3] != 0 ? 4 : 3;
        }
        return std::ranges::all_of(palette, [](const auto& c) { return c[0] == c[1] && c[1] == c[2]; }) ? 1 : 3;
    }
};

Header read_header(const Input& input) {
    const auto number = [&](std::uint64_t at, int size) { return input.number(at, size, std::endian::little); };
    const std::uint32_t size = number(14, 4);
    const bool is_os2 = size == 12;
    Header header;
    header.pixels_at = number(10, 4);
    header.width = static_cast<std::int32_t>(number(18, is_os2 ? 2 : 4));
    const std::int64_t height = static_cast<std::int32_t>(is_os2 ? number(20, 2) : number(22, 4));
    header.height = std::abs(height);
    header.top_down = height < 0;
    header.bits = number(is_os2 ? 24 : 28, 2);
    const std::uint32_t compression = is_os2 ? 0 : number(30, 4);
    header.compression = static_cast<Compression>(std::min(compression, 255U));

    const std::uint32_t bits = header.bits;
    const bool has_masks =
        header.compression == Compression::bit_fields || header.compression == Compression::alpha_bit_fields;
    const bool is_plain =
        header.compression == Compression::none && (bits == 24 || (std::has_single_bit(bits) && bits <= 32));
    const bool has_runs = header.has_runs() && bits == (header.compression == Compression::run_length_8 ? 8 : 4);
    if ((!is_os2 && size < 40) || !(is_plain || has_runs || (has_masks && (bits == 16 || bits == 32)))) {
        input.fail("is a BMP of a kind that is not supported: {} bits a pixel, compression {}", bits, compression);
    }
    if (header.pixels_at < 14 + size) {
        input.fail_damaged("its pixels start inside its header");
    }

    if (has_masks) {
        const bool has_alpha = size >= 56 || header.compression == Compression::alpha_bit_fields;
        header.masks = {number(54, 4), number(58, 4), number(62, 4), has_alpha ? number(66, 4) : 0};
    } else if (bits > 8) {
        header.masks = bits == 16 ? std::array{0x7c00U, 0x3e0U, 0x1fU, 0U} : std::array{0xff0000U, 0xff00U, 0xffU, 0U};
    } else {
        const std::uint64_t step = is_os2 ? 3 : 4;
        const std::uint64_t colours = std::min<std::uint64_t>(1U << bits, (header.pixels_at - 14 - size) / step);
        for (std::uint64_t i = 0; i < colours; ++i) {
            std::ranges::reverse_copy(input.bytes(14 + size + i * step, 3), header.palette[i].begin());
        }
        for (std::size_t i = 0; input.options().palette_indices && i < header.palette.size(); ++i) {
            header.palette[i].fill(i);
        }
    }
    if (std::ranges::any_of(header.masks,
                            [](auto mask) { return mask != 0 && mask >> std::countr_zero(mask) > 255; })) {
        input.fail("is a BMP of a kind that is not supported: more than 8 bits a channel");
    }
    return header;
}

/// One palette index a byte, in the order of the stored rows. Pixels that the runs pass over have index 0.
std::vector<std::uint8_t> expand_runs(const Input& input, const Header& header) {
    constexpr int end_of_row = 0, end_of_image = 1, move = 2;
    std::vector<std::uint8_t> indices(header.width * header.height);
    std::int64_t x = 0;
    std::int64_t y = 0;
    const auto put = [&](std::uint8_t index) {
        // Some encoders run on into the padding of a row.
        if (y >= header.height || x >= header.width + 8) {
            input.fail_damaged("a run leaves the image");
        }
        if (x++ < header.width) {
            indices[y * header.width + x - 1] = index;
        }
    };
    std::uint64_t at = header.pixels_at;
    const auto take = [&](std::uint64_t count) { return input.bytes(std::exchange(at, at + count), count).data(); };
    for (const std::uint8_t* code = take(2); code[0] != 0 || code[1] != end_of_image; code = take(2)) {
        if (code[0] != 0) {
            for (std::uint32_t i = 0; i < code[0]; ++i) {
                put(packed_sample(code + 1, i % (8 / header.bits), header.bits));
            }
        } else if (code[1] == end_of_row) {
            x = 0;
            ++y;
        } else if (code[1] == move) {
            const std::uint8_t* by = take(2);
            x += by[0];
            y += by[1];
        } else {
            const std::uint8_t* literal = take((code[1] * header.bits + 15) / 16 * 2);
            for (int i = 0; i < code[1]; ++i) {
                put(packed_sample(literal, i, header.bits));
            }
        }
    }
    return indices;
}

template <int Channels>
void look_up(const Header& header, std::uint32_t bits, const std::uint8_t* from, std::uint8_t* to) {
    for (std::int64_t x = 0, width = header.width; x < width; ++x) {
        std::memcpy(to + x * Channels, header.palette[bits == 8 ? from[x] : packed_sample(from, x, bits)].data(),
                    Channels);
    }
}

void extract_fields(const Header& header, int channels, const std::uint8_t* from, std::uint8_t* to) {
    const std::size_t size = header.bits / 8;
    for (int c = 0; c < channels; ++c) {
        const std::uint32_t mask = header.masks[c];
        const int shift = mask == 0 ? 0 : std::countr_zero(mask);
        const std::uint32_t largest = std::max(mask >> shift, 1U);
        const bool is_byte = largest == 255 && shift % 8 == 0 && std::size_t(shift / 8) < size;
        for (std::int64_t x = 0, width = header.width; x < width; ++x) {
            to[x * channels + c] =
                is_byte ? from[x * size + shift / 8]
                        : ((number_in({from + x * size, size}, std::endian::little) & mask) >> shift) * 255 / largest;
        }
    }
}

}  // namespace

Decoded decode_bmp(const Input& input) {
    const Header header = read_header(input);
    const int channels = header.channels();
    const Page page{.shape = {header.height, header.width, channels}, .has_alpha = channels == 4};
    Decoded decoded = input.allocate(page, input.choose_pages(1).count);

    decoded.from_palette = header.bits <= 8 && !input.options().palette_indices;

    const auto decode_rows = [&](std::uint32_t bits, const auto& next_row) {
        for (std::int64_t y = 0; y < header.height; ++y) {
            std::uint8_t* to = row_of(decoded.pixels.view(), header.top_down ? y : header.height - 1 - y);
            if (bits > 8) {
                extract_fields(header, channels, next_row(y), to);
            } else {
                (channels == 1 ? look_up<1> : look_up<3>)(header, bits, next_row(y), to);
            }
        }
    };
    if (header.has_runs()) {
        const std::vector<std::uint8_t> indices = expand_runs(input, header);
        decode_rows(8, [&](std::int64_t y) { return &indices[y * header.width]; });
    } else {
        RowReader rows(input, header.pixels_at, (header.width * header.bits + 31) / 32 * 4, header.height);
        decode_rows(header.bits, [&](std::int64_t) { return rows.next(); });
    }
    return decoded;
}

}  // namespace pixfuse::io
