// Small, valid image files.

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>

#include "pixfuse/io.hpp"
#include "targets.hpp"

namespace pixfuse::fuzz {
namespace {

using namespace std::string_literals;

std::string little(std::int64_t value, int size = 4) {
    std::string bytes;
    for (int i = 0; i < size; ++i) {
        bytes += static_cast<char>(value >> 8 * i);
    }
    return bytes;
}

std::string noise(std::size_t size) {
    std::string bytes(size, 0);
    std::ranges::generate(bytes, std::mt19937(size));
    return bytes;
}

std::string bmp_of(const std::string& headers, const std::string& pixels) {
    const std::int64_t start = 14 + std::ssize(headers);
    return "BM" + little(start + std::ssize(pixels)) + little(0) + little(start) + headers + pixels;
}

/// 4 x 2 pixels. `tables` are the masks or the palette.
std::string bmp(int bits, int compression, const std::string& tables, const std::string& pixels, int height = 2) {
    return bmp_of(little(40) + little(4) + little(height) + little(1, 2) + little(bits, 2) + little(compression) +
                      std::string(20, 0) + tables,
                  pixels);
}

std::string encoded(const char* name, Shape shape, DType dtype = DType::u8) {
    std::string bytes = noise(shape.samples() * size_of(dtype));
    return encode(name, Image::copy_of(Stream::cpu(), AnyView::interleaved(bytes.data(), dtype, shape)));
}

/// A JPEG with an EXIF orientation, and a multi-picture index that lists only itself.
std::string tagged_jpeg() {
    const auto segment = [](char marker, const std::string& data) {
        return "\xff"s + marker + '\0' + static_cast<char>(data.size() + 2) + data;
    };
    const auto directory = [](int tag, int type, int count, int value) {
        return "II*\0"s + little(8) + little(1, 2) + little(tag, 2) + little(type, 2) + little(count) + little(value) +
               little(0);
    };
    return encoded("a.jpg", {9, 7, 3})
        .insert(2, segment('\xe1', "Exif\0\0"s + directory(0x112, 3, 1, 6)) +
                       segment('\xe2', "MPF\0"s + directory(0xb002, 7, 16, 26) + std::string(16, 0)));
}

/// Two planes of 4 x 2 samples, of which the one directory lists the first, and a text tag.
std::string tiff_with_text(int bits, int text_tag, const std::string& text) {
    const std::string planes = noise(2 * bits);
    const std::int64_t text_at = 8 + std::ssize(planes);
    const std::map<int, std::int64_t> tags{{256, 4}, {257, 2}, {258, bits}, {273, 8}, {279, bits}, {text_tag, text_at}};
    std::string bytes = "II*\0"s + little(text_at + std::ssize(text) + 1) + planes + text + '\0' + little(6, 2);
    for (const auto& [tag, value] : tags) {
        const bool is_text = tag == text_tag;
        bytes +=
            little(tag, 2) + little(is_text ? 2 : 4, 2) + little(is_text ? std::ssize(text) + 1 : 1) + little(value);
    }
    return bytes + little(0);
}

}  // namespace

std::vector<std::string> bmp_seeds() {
    const std::string masks = little(0xf800) + little(0x7e0) + little(0x1f);
    return {bmp(24, 0, "", noise(24)),
            bmp(32, 0, "", noise(32), -2),
            bmp(16, 3, masks, noise(16)),
            bmp(32, 6, masks + little(0xff000000), noise(32)),
            bmp(1, 0, noise(8), noise(8)),
            bmp(4, 0, noise(64), noise(8)),
            bmp(8, 0, std::string(16, 9), noise(8)),
            bmp(8, 1, noise(16), "\4\1\0\0\0\3\1\2\3\0\0\1"s),
            bmp(4, 2, noise(16), "\2\x12\0\2\0\1\2\x30\0\1"s),
            bmp_of(little(12) + little(4, 2) + little(2, 2) + little(1, 2) + little(1, 2) + noise(6), noise(8))};
}

std::vector<std::string> pnm_seeds() {
    return {"P1\n# a comment\n3 2\n010 1 1 0",  "P2 2 2 300\n0 1 299 300\n",
            "P3 1 2 255 1 2 3 4 5 6",           "P4 9 2\n" + noise(4),
            "P5 2 2 255\nabcdP5 2 2 255\nefgh", "P6 2 1 65535\n" + noise(12),
            "Pf\n2 2\n-1.0\n" + noise(16),      "PF 1 2 1e0\n" + noise(24)};
}

std::vector<std::string> container_seeds() {
    const std::string gif_frame = "\x21\xf9\4\0\0\0\0\0\x2c\0\0\0\0\1\0\1\0\0\2\2\x44\1\0"s;
    return {
        encoded("a.png", {5, 4, 4}),
        encoded("a.png", {3, 3}, DType::u16),
        encoded("a.jpg", {8, 8}),
        tagged_jpeg(),
        encoded("a.tif", {4, 5, 3}),
        encoded("a.tif", {3, 2, 1, 2}, DType::f32),
        encoded("a.webp", {4, 4, 3}),
        "GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff"s + gif_frame + gif_frame + ";",
        tiff_with_text(12, 42113, "1e+02"),
        tiff_with_text(16, 270, "ImageJ=1\nimages=2\nchannels=2\n"),
        tiff_with_text(8, 270, R"({"shape": [2, 2, 4], "axes": "CYX", "truncated": true})"),
        tiff_with_text(
            8, 270, R"(<OME><Pixels DimensionOrder="XYZCT" SizeC="2"><TiffData IFD="0" FirstC="1"/></Pixels></OME>)")};
}

}  // namespace pixfuse::fuzz
