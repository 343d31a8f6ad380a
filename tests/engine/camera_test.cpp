// `yuv` and `unpack`: their values, and that they work wherever an image does.

#include <algorithm>

#include "support/contract.hpp"

namespace pixfuse::test {
namespace {

PIXFUSE_CONTRACT(Camera, on_every_device());
PIXFUSE_CONTRACT(CameraByFormat, on_every_device({"nv12", "i420", "yuyv", "p010", "mono12p", "mono12_packed"}));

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

Term random_yuv(const Stream& stream, Random& random, YuvFormat format, Shape shape) {
    const bool deep = format == YuvFormat::p010;
    const DType dtype = deep ? DType::u16 : DType::u8;
    const auto matrix = static_cast<YuvMatrix>(random.between(0, 2));
    const auto range = static_cast<YuvRange>(random.between(0, 1));
    const Shape half{(shape.height + 1) / 2, (shape.width + 1) / 2, format == YuvFormat::i420 ? 1 : 2, shape.batch};
    std::vector<Array> planes{
        random.array(dtype, {shape.height, shape.width, format == YuvFormat::yuyv ? 2 : 1, shape.batch})};
    for (int i = 0; format != YuvFormat::yuyv && i < 2; i += half.channels) {
        planes.push_back(random.array(dtype, half));
    }
    std::vector<Expr> exprs;
    exprs.reserve(planes.size());
    for (const Array& plane : planes) {
        exprs.push_back(Memory::input(stream, plane, {exprs.empty() ? Layout::packed : Layout::pitched}).expr());
    }
    shape.channels = 3;
    const Array want = make_array(dtype, shape, [&](Index at) {
        const auto chroma = [&](int i) {
            return format == YuvFormat::yuyv ? planes[0][{at.y, at.x / 2 * 2 + i, 1, at.item}]
                                             : planes[1 + i / half.channels][{at.y / 2, at.x / 2, i, at.item}];
        };
        const auto bits = [&](const Sample& sample) { return deep ? std::floor(sample.low / 64) : sample.low; };
        const Number exact = rgb_of({bits(planes[0][{at.y, at.x, 0, at.item}]), bits(chroma(0)), bits(chroma(1))},
                                    at.channel, matrix, range, deep ? 1023 : 255);
        return Sample(std::round(exact - 0.003), std::round(exact + 0.003));
    });
    return {yuv(exprs, format, matrix, range), want, "yuv"};
}

Term random_packed(const Stream& stream, Random& random, PackedFormat format, Shape shape) {
    const Array bytes = random.array(DType::u8, {shape.height, (3 * shape.width + 1) / 2, 1, shape.batch});
    const Array want = make_array(DType::u16, shape, [&](Index at) {
        const auto byte = [&](int i) { return static_cast<int>(bytes[{at.y, at.x / 2 * 3 + i, 0, at.item}].low); };
        if (at.x % 2 == 1) {
            return byte(2) * 16 + byte(1) / 16;
        }
        return format == PackedFormat::mono12p ? byte(0) + byte(1) % 16 * 256 : byte(0) * 16 + byte(1) % 16;
    });
    return {unpack(Memory::input(stream, bytes).expr(), format, shape.width), want, "unpack"};
}

Term random_frame(const Stream& stream, Random& random, int format, Shape shape) {
    shape.width += format == static_cast<int>(YuvFormat::yuyv) ? shape.width % 2 : 0;
    return format < 4 ? random_yuv(stream, random, static_cast<YuvFormat>(format), shape)
                      : random_packed(stream, random, static_cast<PackedFormat>(format - 4), shape);
}

TEST_P(CameraByFormat, DecodesFramesOfAnySize) {
    for (const Shape shape : {Shape{1, 1}, Shape{2, 2}, Shape{7, 333, 1, 2}, Shape{40, 64}}) {
        const Term frame = random_frame(stream, random, part(), shape);
        EXPECT_TRUE(no_faults(differences(read_back(eval(stream, frame.expr())), frame.want())));
    }
}

TEST_P(CameraByFormat, WorksWhereverAnImageDoes) {
    const Expr frame = random_frame(stream, random, part(), {37, 101}).expr();
    const Image decoded = eval(stream, frame);
    const auto uses = [](const Expr& x) {
        const Expr turned = flip(transpose(crop(x, {1, 3, 70, 30})), Flip::both);
        const TensorOptions letterbox{.fit = Fit::letterbox, .data_range = 255};
        return std::vector<Expr>{turned,
                                 crop(flip(turned, Flip::vertical), {2, 1, 21, 40}),
                                 reduce(crop(x, {3, 0, 3, 37}), Reduction::sum, Over::width),
                                 sum(x),
                                 integral(x),
                                 resize(x, {20, 33}),
                                 resize(turned, {20, 33}),
                                 to_tensor(std::array{x, crop(x, {2, 4, 50, 21})}, {16, 16}, letterbox)};
    };
    const std::vector<Expr> fused = uses(frame);
    const std::vector<Expr> plain = uses(decoded);
    for (std::size_t i = 0; i < fused.size(); ++i) {
        EXPECT_TRUE(explain(stream, fused[i]).starts_with("1 stage")) << i;
        EXPECT_TRUE(no_faults(differences(read_back(eval(stream, fused[i])), read_back(eval(stream, plain[i]))))) << i;
    }
}

std::vector<Sample> about(const std::vector<double>& values) {
    std::vector<Sample> samples;
    samples.reserve(values.size());
    for (const double value : values) {
        samples.push_back(Sample::near(value, 0.006));
    }
    return samples;
}

TEST_P(Camera, EachMatrixAndRangeHasItsColour) {
    const Expr y = row(DType::u8, {100}).expr();
    const Expr uv = row(DType::u8, {90, 180}).expr();
    const auto rgb = [&](YuvMatrix matrix, YuvRange range) {
        return yuv({y, uv}, YuvFormat::nv12, matrix, range, DType::f32);
    };
    EXPECT_TRUE(give({rgb(YuvMatrix::bt601, YuvRange::limited), rgb(YuvMatrix::bt601, YuvRange::full),
                      rgb(YuvMatrix::bt709, YuvRange::limited), rgb(YuvMatrix::bt709, YuvRange::full)},
                     about({180.80, 70.42, 21.15, 172.90, 75.94, 32.66, 191.03, 78.20, 17.54, 181.89, 82.78, 29.49})));
}

TEST_P(Camera, EachPlaneHasItsOwnPitch) {
    const Expr uv =
        crop(given(DType::u8, {2, 8}, {128, 128, 0, 0, 0, 0, 0, 0, 128, 178, 0, 0, 0, 0, 0, 0}).expr(), {0, 0, 2, 2});
    const Expr y = crop(given(DType::u8, {4, 4}, {128}).expr(), {0, 0, 2, 4});
    const Expr rgb = yuv({y, uv}, YuvFormat::nv12, YuvMatrix::bt601, YuvRange::full, DType::f32);
    EXPECT_TRUE(give({crop(rgb, {1, 1, 1, 2})}, about({128, 128, 128, 198.10, 92.29, 128})));
}

TEST_P(Camera, AFrameMayBeOneBuffer) {
    const Expr buffer = noise(DType::u8, {6, 4}).expr();
    const auto rgb = [&](std::initializer_list<Expr> planes, YuvFormat format) {
        return read_back(eval(stream, yuv(planes, format, YuvMatrix::bt709, YuvRange::limited)));
    };
    const Expr y = crop(buffer, {0, 0, 4, 4});
    EXPECT_TRUE(
        no_faults(differences(rgb({buffer}, YuvFormat::nv12), rgb({y, crop(buffer, {0, 4, 4, 2})}, YuvFormat::nv12))));
    const Expr u = given(DType::u8, {2, 2}, {10, 60, 110, 160}).expr();
    const Expr v = given(DType::u8, {2, 2}, {200, 150, 100, 50}).expr();
    std::vector<Number> whole(16, 99);
    whole.insert(whole.end(), {10, 60, 110, 160, 200, 150, 100, 50});
    EXPECT_TRUE(no_faults(differences(rgb({given(DType::u8, {6, 4}, whole).expr()}, YuvFormat::i420),
                                      rgb({given(DType::u8, {4, 4}, {99}).expr(), u, v}, YuvFormat::i420))));
}

TEST_P(Camera, RefusesPlanesThatDoNotFit) {
    const Expr plane = noise(DType::u8, {4, 4}).expr();
    const auto decode = [](std::initializer_list<Expr> planes, YuvFormat format, int matrix = 0) {
        return yuv(planes, format, static_cast<YuvMatrix>(matrix), YuvRange::full);
    };
    EXPECT_REFUSED(decode({plane, plane}, YuvFormat::nv12), "do not fit", "2 x 2 x 2", "4 x 4");
    EXPECT_REFUSED(decode({plane, plane}, YuvFormat::i420), "3 planes", "2");
    EXPECT_REFUSED(decode({plane}, YuvFormat::nv12), "3 H / 2");
    EXPECT_REFUSED(decode({plane, plane}, YuvFormat::p010), "u16", "u8");
    EXPECT_REFUSED(decode({~plane}, YuvFormat::yuyv), "expression");
    EXPECT_REFUSED(decode({plane}, YuvFormat::yuyv, 7), "matrix", "7");
    EXPECT_REFUSED(unpack(plane, PackedFormat::mono12p, 3), "width", "4 bytes");
}

}  // namespace
}  // namespace pixfuse::test
