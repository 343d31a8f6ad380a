// PNG, GIF and WebP. libvips decodes them; what is here finds the missing ends and further frames that it overlooks.

#include "vips.hpp"

namespace pixfuse::io {
namespace {

Decoded decode(const Input& input, const VipsLoader& loader, int pages) {
    Decoded decoded = input.allocate(loader.page(), pages);
    loader.decode_into(decoded.pixels.view());
    return decoded;
}

Decoded decode_frames(const Input& input, const char* name) {
    const VipsLoader first(input, name);
    const int frames = first.pages_in_file();
    const PageRange chosen = input.choose_pages(frames);
    if (frames == 1) {
        return decode(input, first, 1);
    }
    Decoded decoded = input.allocate(first.page(), chosen.count);
    VipsLoader(input, name, fmt::format("page={},n={}", chosen.first, chosen.count)).decode_into(decoded.pixels.view());
    return decoded;
}

}  // namespace

Decoded decode_png(const Input& input) {
    // A chunk is a length, a type, the data and a checksum.
    std::uint32_t frames = 1;
    std::string_view type;
    for (std::uint64_t at = 8; type != "IEND";) {
        const std::uint64_t size = std::uint64_t{12} + input.number(at, 4, std::endian::big);
        type = text_of(input.bytes(at, size)).substr(4, 4);
        if (type == "acTL") {
            frames = input.number(at + 8, 4, std::endian::big);
        }
        at += size;
    }
    input.expect_first_frame(frames);
    return decode(input, VipsLoader(input, "pngload_source"), 1);
}

Decoded decode_gif(const Input& input) {
    constexpr std::uint8_t extension = 0x21, frame = 0x2c, trailer = 0x3b;
    const auto byte = [&](std::uint64_t at) { return input.bytes(at, 1)[0]; };
    const auto palette_bytes = [](std::uint8_t flags) { return (flags & 0x80) != 0 ? 3 << ((flags & 7) + 1) : 0; };
    for (std::uint64_t at = 13 + palette_bytes(byte(10)); byte(at) != trailer; ++at) {
        if (byte(at) != extension && byte(at) != frame) {
            input.fail_damaged(fmt::format("no block starts at byte {}", at));
        }
        at += byte(at) == frame ? 11 + palette_bytes(byte(at + 9)) : 2;
        while (byte(at) != 0) {
            at += 1 + byte(at);
        }
    }
    return decode_frames(input, "gifload_source");
}

Decoded decode_webp(const Input& input) {
    static_cast<void>(input.bytes(8, input.number(4, 4, std::endian::little)));
    return decode_frames(input, "webpload_source");
}

}  // namespace pixfuse::io
