// PNG, GIF and WebP. libvips decodes them; this file detects the truncation and extra frames that it overlooks. libvips
// gives only a palette's colours, so to read indices it gets a copy of the file with an identity palette.

#include "codecs/chunks.hpp"
#include "codecs/vips.hpp"

namespace pixfuse::io {
namespace {

std::string identity_palette(std::size_t entries) {
    std::string palette;
    for (std::size_t i = 0; i < entries; ++i) {
        palette.append(3, static_cast<char>(i));
    }
    return palette;
}

/// Decodes the chosen frames of `file`. If indices are asked for, its palette must have been made an identity.
Decoded decode(const Input& input, std::string_view file, const char* name, bool has_palette) {
    const bool as_indices = has_palette && input.options().palette_indices;
    const VipsLoader first(input, file, name);
    const int frames = first.pages_in_file();
    const PageRange chosen = input.choose_pages(frames);
    Page page = first.page();
    if (as_indices) {
        page.shape.channels = 1;
        page.has_alpha = false;
    }
    Decoded decoded = input.allocate(page, chosen.count);
    decoded.from_palette = has_palette && !as_indices;
    if (frames == 1) {
        first.decode_into(decoded.pixels.view());
    } else {
        const std::string range = fmt::format("page={},n={}", chosen.first, chosen.count);
        VipsLoader(input, file, name, range).decode_into(decoded.pixels.view());
    }
    return decoded;
}

std::string png_of_indices(const Input& input) {
    constexpr std::uint64_t bit_depth_at = 24;
    const std::size_t entries = 1U << std::min<int>(input.bytes(bit_depth_at, 1)[0], 8);
    std::string file(text_of(input.bytes(0, 8)));
    each_png_chunk(input, [&](const Chunk& chunk) {
        if (chunk.type == "PLTE") {
            file += encode_png_chunk("PLTE", identity_palette(entries));
        } else if (chunk.type != "tRNS" && chunk.type != "hIST") {
            file += text_of(input.bytes(chunk.start - 8, chunk.size + 12));
        }
    });
    return file;
}

}  // namespace

Decoded decode_png(const Input& input) {
    constexpr std::uint64_t colour_type_at = 25;
    constexpr std::uint8_t indexed = 3;
    const std::string_view file = text_of(input.bytes());
    std::uint32_t frames = 1;
    each_png_chunk(input, [&](const Chunk& chunk) {
        frames = chunk.type == "acTL" ? input.number(chunk.start, 4, std::endian::big) : frames;
    });
    input.expect_first_frame(frames);
    const bool has_palette = input.bytes(colour_type_at, 1)[0] == indexed;
    const bool as_indices = has_palette && input.options().palette_indices;
    return decode(input, as_indices ? png_of_indices(input) : file, "pngload_source", has_palette);
}

Decoded decode_gif(const Input& input) {
    constexpr std::uint8_t extension = 0x21, frame = 0x2c, trailer = 0x3b, frame_control = 0xf9, is_transparent = 1;
    const bool as_indices = input.options().palette_indices;
    const std::string_view file = text_of(input.bytes());
    std::string of_indices(as_indices ? file : "");
    const auto byte = [&](std::uint64_t at) { return input.bytes(at, 1)[0]; };
    const auto skip_palette = [&](std::uint8_t flags, std::uint64_t start) {
        const std::size_t entries = (flags & 0x80) != 0 ? 2U << (flags & 7) : 0;
        input.expect(start, 3 * entries);
        if (as_indices) {
            of_indices.replace(start, 3 * entries, identity_palette(entries));
        }
        return start + 3 * entries;
    };
    bool is_first_frame = true;
    for (std::uint64_t at = skip_palette(byte(10), 13); byte(at) != trailer; ++at) {
        if (byte(at) == frame) {
            at = skip_palette(byte(at + 9), at + 10) + 1;
            is_first_frame = false;
        } else if (byte(at) == extension) {
            // In a later frame the transparent index means "keep the previous pixel", so it stays transparent.
            if (as_indices && is_first_frame && byte(at + 1) == frame_control) {
                const std::uint8_t flags = byte(at + 3);
                of_indices[at + 3] = static_cast<char>(flags & ~is_transparent);
            }
            at += 2;
        } else {
            input.fail_damaged(fmt::format("no block starts at byte {}", at));
        }
        while (byte(at) != 0) {
            at += 1 + byte(at);
        }
    }
    return decode(input, as_indices ? of_indices : file, "gifload_source", true);
}

Decoded decode_webp(const Input& input) {
    const std::string_view file = text_of(input.bytes());
    bool is_lossy = false;
    each_webp_chunk(input, [&](const Chunk& chunk) { is_lossy = is_lossy || chunk.type == "VP8 "; });
    Decoded decoded = decode(input, file, "webpload_source", false);
    decoded.is_lossy = is_lossy;
    return decoded;
}

}  // namespace pixfuse::io
