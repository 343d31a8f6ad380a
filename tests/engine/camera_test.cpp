// `yuv` and `unpack`: their values, and that they work wherever an image does.

#include "support/terms/camera.hpp"
#include "support/contract.hpp"

namespace pixfuse::test {
namespace {

PIXFUSE_CONTRACT(Camera, on_every_device());
PIXFUSE_CONTRACT(CameraByFormat, on_every_device({"nv12", "i420", "yuyv", "p010", "mono12p", "mono12_packed"}));

Term random_frame(const Stream& stream, Random& random, int format, Shape shape) {
    const Upload place = [&, first = true](const Array& plane) mutable {
        return input(stream, plane, {std::exchange(first, false) ? Layout::packed : Layout::pitched});
    };
    if (format >= 4) {
        return random_packed(place, random, static_cast<PackedFormat>(format - 4), shape);
    }
    shape.width += format == static_cast<int>(YuvFormat::yuyv) ? shape.width % 2 : 0;
    const auto matrix = static_cast<YuvMatrix>(random.between(0, 2));
    const auto range = static_cast<YuvRange>(random.between(0, 1));
    return random_yuv(place, random, static_cast<YuvFormat>(format), matrix, range, shape);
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
        const Expr rotated = flip(transpose(crop(x, {1, 3, 70, 30})), Flip::both);
        const TensorOptions letterbox{.fit = Fit::letterbox, .data_range = 255};
        static constexpr std::array corners{3, 5, 20, 9, 8, 2, 41, 30};
        const Boxes boxes{AnyView::interleaved(corners.data(), DType::s32, {2, 4})};
        return std::vector<Expr>{rotated,
                                 sum(x, {.regions = boxes}),
                                 crop(flip(rotated, Flip::vertical), {2, 1, 21, 40}),
                                 reduce(crop(x, {3, 0, 3, 37}), Reduction::sum, Over::width),
                                 sum(x),
                                 integral(x),
                                 resize(x, {20, 33}),
                                 resize(rotated, {20, 33}),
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
