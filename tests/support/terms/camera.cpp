#include "support/terms/camera.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace pixfuse::test {
namespace {

/// From the definition of luma and of the colour differences, with everything scaled to 1.
Number rgb_of(std::array<Number, 3> yuv, int channel, YuvMatrix matrix, YuvRange range, Number white) {
    const Number red_share = std::array{0.299, 0.2126, 0.2627}.at(static_cast<int>(matrix));
    const Number blue_share = std::array{0.114, 0.0722, 0.0593}.at(static_cast<int>(matrix));
    const Number unit = (white + 1) / 256;
    const bool full = range == YuvRange::full;
    const Number luma = full ? yuv[0] / white : (yuv[0] / unit - 16) / 219;
    const auto colour = [&](Number chroma, Number share) {
        return luma + 2 * (1 - share) * (chroma - 128 * unit) / (full ? white : 224 * unit);
    };
    const Number red = colour(yuv[2], red_share);
    const Number blue = colour(yuv[1], blue_share);
    const Number green = (luma - red_share * red - blue_share * blue) / (1 - red_share - blue_share);
    return std::clamp<Number>(std::array{red, green, blue}.at(channel), 0, 1) * white;
}

}  // namespace

Term random_yuv(const Upload& upload, Random& random, YuvFormat format, YuvMatrix matrix, YuvRange range, Shape shape) {
    using enum YuvFormat;
    const bool deep = format == p010 || format == i010;
    const bool packed = format == yuyv || format == uyvy;
    const int step = format == i444 ? 1 : 2;
    const DType dtype = deep ? DType::u16 : DType::u8;
    const Shape half{(shape.height + step - 1) / step, (shape.width + step - 1) / step,
                     format == nv12 || format == nv21 || format == p010 ? 2 : 1, shape.batch};
    std::vector<Array> planes{random.array(dtype, {shape.height, shape.width, packed ? 2 : 1, shape.batch})};
    for (int i = 0; !packed && i < 2; i += half.channels) {
        planes.push_back(random.array(dtype, half));
    }
    std::vector<Expr> exprs;
    std::string text =
        fmt::format("yuv({}, {}, {}", static_cast<int>(format), static_cast<int>(matrix), static_cast<int>(range));
    for (const Array& plane : planes) {
        const Term term = upload(plane);
        exprs.push_back(term.expr());
        text += ", " + term.text();
    }
    shape.channels = 3;
    Array want = make_array(dtype, shape, [&](Index at) {
        const int luma_place = format == uyvy ? 1 : 0;
        const auto chroma = [&](int i) {
            i = format == nv21 || format == yv12 ? 1 - i : i;
            return packed ? planes[0][{at.y, at.x / 2 * 2 + i, 1 - luma_place, at.item}]
                          : planes[1 + i / half.channels][{at.y / step, at.x / step, i, at.item}];
        };
        const auto bits = [&](const Sample& sample) {
            return format == p010 ? std::floor(sample.low / 64) : std::fmod(sample.low, 1024);
        };
        const Number exact =
            rgb_of({bits(planes[0][{at.y, at.x, luma_place, at.item}]), bits(chroma(0)), bits(chroma(1))}, at.channel,
                   matrix, range, deep ? 1023 : 255);
        return Sample(std::abs(std::round(exact - 0.003)), std::round(exact + 0.003));
    });
    want.range = {0, deep ? 1023.0L : 255.0L};
    return {yuv(exprs, format, matrix, range), want, text + ")"};
}

Term random_packed(const Upload& upload, Random& random, PackedFormat format, Shape shape) {
    const Array bytes = random.array(DType::u8, {shape.height, (3 * shape.width + 1) / 2, 1, shape.batch});
    const Array want = make_array(DType::u16, shape, [&](Index at) {
        const auto byte = [&](int i) { return static_cast<int>(bytes[{at.y, at.x / 2 * 3 + i, 0, at.item}].low); };
        if (at.x % 2 == 1) {
            return byte(2) * 16 + byte(1) / 16;
        }
        return format == PackedFormat::mono12p ? byte(0) + byte(1) % 16 * 256 : byte(0) * 16 + byte(1) % 16;
    });
    const Term term = upload(bytes);
    return {unpack(term.expr(), format, shape.width), want,
            fmt::format("unpack({}, {})", term.text(), static_cast<int>(format))};
}

}  // namespace pixfuse::test
