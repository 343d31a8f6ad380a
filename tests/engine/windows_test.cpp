// Blurs, local deviation and Sauvola's threshold.

#include "support/reference/windows.hpp"
#include "support/contract.hpp"
#include "support/terms/windows.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

PIXFUSE_CONTRACT(WindowsOfEachDType, on_every_target(dtype_parts()));
PIXFUSE_CONTRACT(WindowsInEachLayout, on_every_device(layout_parts()));
PIXFUSE_CONTRACT(WindowsOfEachSize, on_every_target({"u8", "s16", "f32"}));
PIXFUSE_CONTRACT(Windows, on_every_target());

TEST_P(WindowsOfEachDType, AgreeWithTheirDefinitions) {
    const Term x = noise(dtype(), {21, 70, 1 + part() % 3, 2});
    EXPECT_TRUE(agree({blurred(x, {3, 5})}));
    EXPECT_TRUE(agree(moments(x, {part() % 2 == 0 ? 7 : 17, part() % 4 < 2 ? 19 : 3})));
    EXPECT_TRUE(agree({smoothed(x, 1.2, {5, 7})}));
}

TEST_P(WindowsInEachLayout, AreReadAndWritten) {
    const Placement placement{layout(), part() % 3};
    const Term x = noise(u8, {19, 83, 3, 2}, Values::any, placement);
    const Term mean = blurred(x, 5);
    EXPECT_TRUE(agree({mean, x + 1}, {{f32, placement}, {u16, placement}}));
}

TEST_P(WindowsOfEachSize, CrossEveryBorderAndSeam) {
    const DType type = std::array{u8, s16, f32}.at(part());
    const std::vector<std::pair<Shape, WindowSize>> cases{
        {{1, 1}, 15},           {{2, 3}, 15},          {{37, 41}, 15},       {{5, 9}, 1},
        {{1, 1}, 255},          {{2, 7}, 255},         {{40, 35}, {17, 33}}, {{3, 2311}, {17, 21}},
        {{2, 1100}, {31, 255}}, {{700, 3}, {255, 63}}, {{150, 6}, {49, 65}}, {{610, 2}, {17, 17}},
        {{140, 300}, {3, 1}},   {{0, 9}, {3, 1}},      {{9, 0}, {3, 1}}};
    for (const auto& [shape, window] : cases) {
        const Term x = noise(type, shape);
        EXPECT_TRUE(agree(moments(x, window)));
        EXPECT_TRUE(agree({type == s16 ? smoothed(x, 0.2 * window.width + 3, window) : blurred(x, window)}));
    }
}

TEST_P(Windows, BordersReflectWithoutRepeatingTheEdge) {
    EXPECT_TRUE(give({box_blur(row(u8, {0, 30, 60, 150}).expr(), {1, 3})}, {20, 30, 80, 90}));
}

TEST_P(Windows, TheLargestWindowOfTheLargestSamplesDoesNotOverflow) {
    for (const DType type : {u8, u16}) {
        const Number top = highest(type);
        const auto full = local_mean_std(given(type, {2, 1}, {top}).expr(), 255);
        EXPECT_TRUE(give(all_of(full), {top, top, 0, 0}));
        EXPECT_TRUE(agree(moments(given(type, {3, 3}, {top, 0}), 255)));
        EXPECT_TRUE(agree(moments(given(type, {3, 130}, {top, top, top, top, top, top, top - 1}), 255)));
    }
}

TEST_P(Windows, DeviationDoesNotCancel) {
    EXPECT_TRUE(give(all_of(local_mean_std(given(f64, {3, 3}, {0.7}).expr(), 3).std), std::vector<Sample>(9, 0)));
    const Expr middle = px::crop(local_mean_std(row(f64, {1e9, 1e9 + 1, 1e9 + 2}).expr(), 3).std, {1, 0, 1, 1});
    EXPECT_TRUE(give({middle}, {Sample::near(0.816496580927726, 1e-15)}));
    for (const int side : {3, 11, 17, 35}) {
        Array values = array_of(f64, {60, 45}, {1e9, 1e9 + 0.25, 1e9 + 1, 1e9 - 2, 1e9, 1e9, 1e9 + 3});
        values[{20, 20}] = 1e30;
        const Term x = input(stream, values);
        const Expr got = local_mean_std(x.expr(), side).std;
        EXPECT_TRUE(agree({expecting(got, reference::local_moments(values, side).std, x, 0, "a deviation")}));
    }
}

TEST_P(Windows, ANaNOrAnInfSpoilsOnlyItsOwnWindows) {
    Array values = random.array(f32, {90, 75});
    values[{0, 1}] = values[{31, 40}] = nan;
    values[{63, 7}] = inf;
    values[{64, 55}] = -inf;
    const Term x = input(stream, values);
    for (const int side : {5, 11, 17}) {
        EXPECT_TRUE(agree(moments(x, side)));
        EXPECT_TRUE(agree({blurred(x, side)}));
        EXPECT_TRUE(agree({smoothed(x, 2, side)}));
    }
}

TEST_P(Windows, AGaussianReachesFourSigmaByDefault) {
    const Term x = noise(u8, {9, 30});
    EXPECT_TRUE(agree({{gaussian_blur(x.expr(), 1.4), smoothed(x, 1.4, 13).want(), "a Gaussian"}}));
    EXPECT_TRUE(give({gaussian_blur(row(u8, {3, 200}).expr(), 1e-200)}, {3, 200}));
}

TEST_P(Windows, SauvolaIsTheMeanMovedByTheDeviation) {
    for (const auto& [type, range] : {std::pair{u8, std::optional<double>()}, {u16, 65535}}) {
        const Term x = noise(type, {20, 50});
        const auto local = reference::local_moments(x.want(), 15);
        const Array want = make_array(f32, x.want().shape, [&, range = range](Index at) {
            return local.mean[at].low * (1 + 0.3 * (local.std[at].low / (range.value_or(255) / 2) - 1));
        });
        EXPECT_TRUE(agree({expecting(sauvola(x.expr(), 15, 0.3, {range}), want, x, 2e-7, "Sauvola's threshold")}));
    }
}

TEST_P(Windows, FuseWithWhatFeedsAndReadsThem) {
    const Term a = noise(u8, {130, 300, 1, 2}, Values::few);
    const Term b = noise(u8, {130, 300}, Values::few);
    const Term lit = noise(u8, {130, 300}, Values::few);
    // Windows of multiples of their own area have whole means, so what follows is exact.
    const Term fed = (a - b) * 9;
    Array means = reference::local_moments(fed.want(), 3).mean;
    means.dtype = f32;
    for (Sample& mean : means.samples) {
        mean = std::round(mean.low);
    }
    const Term mean = cast({box_blur(fed.expr(), 3), means, "a box"}, s8);
    const std::vector terms{mean > b, statistic(Stat::sum, mean * a, lit), statistic(Stat::max_x, mean, lit),
                            statistic(Stat::max_y, mean, lit)};
    EXPECT_TRUE(agree(terms));
    EXPECT_TRUE(explain_all(stream, exprs_of(terms)).starts_with("1 stage"));
    EXPECT_TRUE(agree({transpose(mean), reduce(mean, Reduction::sum, Over::height)}));
}

TEST_P(Windows, NestAndCombine) {
    const Term x = noise(f32, {30, 40});
    const Term once = blurred(x, 3);
    const Array twice = reference::local_moments(reference::local_moments(x.want(), 3).mean, 3).mean;
    EXPECT_TRUE(agree({once, expecting(box_blur(once.expr(), 3), twice, x, 2e-7, "two boxes"), smoothed(x, 1, 3)}));
}

TEST_P(Windows, TakeSixteenChannels) {
    EXPECT_TRUE(agree(moments(noise(u16, {9, 40, 16}), {3, 17})));
    EXPECT_TRUE(agree({smoothed(noise(u8, {9, 40, 16}), 1, 3)}));
}

TEST_P(Windows, MayOverwriteTheirInput) {
    const Term x = noise(f32, {150, 300});
    const Image image = eval(stream, x.expr());
    eval_into(stream, image, box_blur(image, 3));
    EXPECT_TRUE(no_faults(differences(read_back(image), blurred(x, 3).want())));
}

TEST_P(Windows, NeedNoTemporary) {
    const Image x(stream, {2160, 3840, 3}, u8);
    const auto scratch = [&](const auto&... results) { return workspace_bytes_all(stream, all_of(results...)); };
    EXPECT_EQ(scratch(local_mean_std(x, 255), x > sauvola(x, 255)), 0);
    EXPECT_EQ(scratch(px::cast(gaussian_blur(sqrt(x), 9), u8)), 0);
    EXPECT_EQ(scratch(box_blur(x * 0.5, 5) - box_blur(sqrt(x), 5)), 0);
    EXPECT_LT(scratch(ssim(x, px::flip(x, Flip::both), {px::gray(x)}), ssim_map(x, x)), 2160 * 3840 / 8);
}

TEST_P(Windows, AreRefusedIfEvenEmptyOrTooLarge) {
    const Expr x = noise(u8, {4, 4}).expr();
    for (const int side : {0, -3, 4, 257}) {
        EXPECT_REFUSED(box_blur(x, {3, side}), "box_blur", "odd", std::to_string(side));
        EXPECT_REFUSED(local_mean_std(x, {side, 3}), "local_mean_std", "odd", std::to_string(side));
        EXPECT_REFUSED(sauvola(x, side), "sauvola", "odd");
        EXPECT_REFUSED(gaussian_blur(x, 1, {side}), "gaussian_blur", "odd");
    }
    for (const double sigma : {0.0, -1.0, nan, inf}) {
        EXPECT_REFUSED(gaussian_blur(x, sigma), "gaussian_blur", "sigma");
    }
    EXPECT_REFUSED(sauvola(x, 3, nan), "sauvola", "k must");
    EXPECT_REFUSED(sauvola(noise(u16, {4, 4}).expr(), 3), "sauvola", "data_range", "u16");
    EXPECT_REFUSED(box_blur(sum(x), 3), "box_blur", "image");
}

}  // namespace
}  // namespace pixfuse::test
