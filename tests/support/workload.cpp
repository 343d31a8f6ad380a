#include "support/workload.hpp"

namespace pixfuse::test {

Scene draw_scene(const Stream& stream, Random& random, std::int64_t side) {
    const auto length = [&] { return side != 0 ? side : random.between(16, largest_side); };
    Scene scene{Image(stream, {length(), length()}, DType::u8), random.between(64, 127)};
    eval_into(stream, scene.image, scene.value);
    eval_into(stream, scene.image.crop({4, 4, 1, 1}), scene.value + 100);
    return scene;
}

bool measures_right(const Stream& stream, const Scene& scene) {
    const Image& x = scene.image;
    const std::int64_t height = x.height();
    const std::int64_t width = x.width();
    const std::array<int, 4> corners{2, 2, static_cast<int>(width / 2), static_cast<int>(height / 2)};
    const Boxes box{AnyView::interleaved(corners.data(), DType::s32, {1, 4})};

    const Image lowered = eval(stream, x - min_max(x).min);
    const Image table = eval(stream, integral(x));
    const Image blurred = eval(stream, cast(box_blur(x, 5), DType::u8));
    const Image rest = eval(stream, resize(x.crop({8, 0, width - 8, height}), {width / 2, height}));
    const Image counts = eval(stream, histogram(x, 256, {0, 256}));
    const Image columns = eval(stream, reduce(x, Reduction::sum, Over::height));
    const Statistic boxed = eval(stream, sum(x, {.regions = box}));
    const Statistic checksum = eval(stream, StatExpr(sum(lowered) + min_max(table).max + sum(blurred) + sum(rest) +
                                                     min_max(counts).max + sum(columns) + boxed));

    const std::int64_t total = height * width * scene.value + 100;
    const std::int64_t want = 100 + 3 * total + width / 2 * height * scene.value + (height * width - 1) +
                              (width / 2 * (height / 2) * scene.value + 100);
    return checksum.value() == static_cast<double>(want);
}

std::pair<Expr, double> formula(const Expr& ones, int number) {
    Expr x = sqr(cast(ones, DType::f32));
    double value = 1;
    for (int bit = 0; bit < 20; ++bit) {
        const bool doubles = (number >> bit & 1) != 0;
        x = doubles ? x + x : x + ones;
        value = doubles ? 2 * value : value + 1;
    }
    return {x, value};
}

}  // namespace pixfuse::test
