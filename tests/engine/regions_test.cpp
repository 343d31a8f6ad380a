// A statistic of a box is that of the same pixels cropped out, which the other tests hold to the reference.

#include <algorithm>
#include <cmath>

#include "support/contract.hpp"

namespace pixfuse::test {
namespace {

template <class T>
Image table(const Stream& stream, const std::vector<T>& values, std::int64_t columns) {
    return Image::copy_of(stream,
                          AnyView::interleaved(values.data(), dtype_of<T>, {std::ssize(values) / columns, columns}));
}

std::vector<double> samples(const Image& image) { return Statistic(image).values(); }

/// The places come last.
std::vector<Expr> everything(const Expr& a, const Expr& b, const Expr& mask, const Boxes& boxes) {
    const auto located = min_max_loc(a, {mask, boxes});
    const auto compared = compare(a, b, {.mask = mask, .regions = boxes});
    return all_of(sum(a, {mask, boxes}), mean_std(a, {mask, boxes}), min_max(a, {mask, boxes}),
                  count_nonzero(a, {mask, boxes}), histogram(a, 5, {0, 100}, {mask, boxes}),
                  norm_diff(a, b, Norm::l2, {.mask = mask, .relative = true, .regions = boxes}), compared.pixels,
                  compared.mse, compared.passed, located.min_loc, compared.worst);
}

PIXFUSE_CONTRACT(RegionsInEachLayout, on_every_device(layout_parts()));

TEST_P(RegionsInEachLayout, GiveWhatTheirCropsGive) {
    const Shape shape{150, 301, part() % 3 == 0 ? 3 : 1, 2};
    const DType type = part() % 2 == 0 ? DType::u8 : DType::f32;
    const Term first = noise(type, shape, Values::few, {layout(), 3});
    const Term second = noise(type, shape, Values::few);
    const Term selection = noise(DType::boolean, {150, 301});
    const Expr &a = first.expr(), &b = second.expr();
    const Expr mask = part() % 4 < 2 ? selection.expr() : Expr();
    const std::vector<int> boxes{0,  0,  301, 150, 7, 9, 64,  64, -5, -9, 22, 30, 290, 140,
                                 99, 99, 33,  44,  1, 1, 400, 0,  5,  5,  8,  8,  0,   9};
    const std::int64_t count = std::ssize(boxes) / 4;

    for (const Stream& home : {Stream::cpu(), stream}) {
        const std::vector<Image> got = eval_all(stream, everything(a, b, mask, {table(home, boxes, 4)}));
        for (int k = 0; k < count; ++k) {
            const auto x = [&](int value) { return std::clamp(value, 0, 301); };
            const auto y = [&](int value) { return std::clamp(value, 0, 150); };
            const int* given = &boxes[4 * k];
            const Box box{x(given[0]), y(given[1]), x(given[0] + given[2]) - x(given[0]),
                          y(given[1] + given[3]) - y(given[1])};
            const std::vector<Image> want =
                eval_all(stream, everything(crop(a, box), crop(b, box), mask.has_value() ? crop(mask, box) : mask, {}));
            for (std::size_t i = 0; i < want.size(); ++i) {
                const auto origin = static_cast<double>(i + 4 < want.size()          ? 0
                                                        : (want.size() - i) % 2 == 0 ? box.x
                                                                                     : box.y);
                for (int n = 0; n < shape.batch; ++n) {
                    SCOPED_TRACE(testing::Message() << "result " << i << " of box " << k << " of image " << n);
                    const std::vector<double> theirs = samples(want[i].share(want[i].view().item(n)));
                    const std::vector<double> ours = samples(got[i].share(got[i].view().item(n * count + k)));
                    EXPECT_TRUE(std::ranges::equal(ours, theirs, [&](double our, double their) {
                        const double expected = their < 0 ? their : their + origin;
                        return std::isnan(their)
                                   ? std::isnan(our)
                                   : our == expected || std::abs(our - expected) <= 1e-10 * (1 + std::abs(expected));
                    }));
                }
            }
        }
    }
}

PIXFUSE_CONTRACT(Regions, on_every_device());

TEST_P(Regions, NameTheirImagesAndTakeFloatCorners) {
    const Term ramps = given(DType::u8, {1, 4, 1, 2}, {1, 2, 3, 4, 10, 20, 30, 40});
    for (const Stream& home : {Stream::cpu(), stream}) {
        const Boxes boxes{table<float>(home, {0.5F, 0, 2.5F, 1, 1.4F, 0, 9, 1, 0, 0, 4, 1, NAN, 0, 4, 1}, 4),
                          BoxFormat::xyxy, table<int>(home, {1, 0, 1, 0}, 1)};
        EXPECT_EQ(eval(stream, sum(ramps.expr(), {.regions = boxes})).values(), (std::vector<double>{30, 9, 100, 0}));
    }
}

TEST_P(Regions, OfNoImageAreAnErrorOnTheHostAndEmptyOnAGpu) {
    const Expr ones = filled(DType::u8, {4, 4, 1, 2}, 1);
    const std::vector corners{0, 0, 4, 4, 0, 0, 4, 4};
    for (const int image : {-1, 2}) {
        const Boxes host{table(Stream::cpu(), corners, 4), {}, table<int>(Stream::cpu(), {1, image}, 1)};
        const std::string cause = "box_image[1] is " + std::to_string(image);
        EXPECT_REFUSED(eval(stream, sum(ones, {.regions = host})), cause, "0 to 1");
        EXPECT_REFUSED(eval(stream, histogram(ones, 2, {0, 2}, {.regions = host})), cause);
        EXPECT_REFUSED(eval(stream, to_tensor(ones, {2, 2}, {.boxes = host})), "to_tensor", cause);
        if (stream.device().is_cuda()) {
            const Boxes device{table(stream, corners, 4), {}, table<int>(stream, {1, image}, 1)};
            EXPECT_TRUE(give({sum(ones, {.regions = device}), sum(to_tensor(ones, {2, 2}, {.boxes = device}))},
                             {16, 0, Sample::near(4.0 / 255, 1e-8), 0}));
        }
    }
}

TEST_P(Regions, ThousandsShareOneStageAndNoneIsValid) {
    const Image image = filled(DType::u8, {500, 500}, 2);
    std::vector<int> corners;
    std::vector<double> want;
    for (int k = 0; k < 3000; ++k) {
        corners.insert(corners.end(), {k % 400, k % 377, k % 70, k % 61});
        want.push_back(2 * (k % 70) * (k % 61));
    }
    const Image boxes = table(stream, corners, 4);
    const StatExpr total = sum(image, {.regions = {boxes}});
    EXPECT_EQ(eval(stream, total).values(), want);
    EXPECT_TRUE(explain(stream, total, mean_std(image, {.regions = {boxes}})).starts_with("1 stage"));
    EXPECT_EQ(eval(stream, sum(image, {.regions = {boxes.crop({0, 0, 4, 0})}})).image().batch(), 0);
}

TEST_P(Regions, AreRefusedWithoutFourColumnsOrAFormatForFloats) {
    const Image image = filled(DType::u8, {8, 8}, 2);
    EXPECT_REFUSED(sum(image, {.regions = {table<int>(stream, {1, 2, 3}, 3)}}), "K x 4");
    EXPECT_REFUSED(sum(image, {.regions = {table<float>(stream, {1, 2, 3, 4}, 4)}}), "box_format");
}

}  // namespace
}  // namespace pixfuse::test
