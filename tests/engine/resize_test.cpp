// `resize`: each library's rules, on every back end, and what fuses with it.

#include <fmt/format.h>

#include "support/contract.hpp"
#include "support/reference/resize.hpp"

namespace pixfuse::test {
namespace {

class ResizeContract : public Contract {
protected:
    /// Checks the result against the reference, and on a GPU against the CPU's very bits.
    testing::AssertionResult resizes(const Array& values, Size size, const ResizeOptions& options,
                                     Placement placement = {}) {
        const Memory input = Memory::input(stream, values, placement);
        Array want = resized(values, size, options);
        std::string faults;
        if (on_gpu()) {
            const Memory on_cpu = Memory::input(Stream::cpu(), values);
            const Array same = read_back(eval(Stream::cpu(), resize(on_cpu.expr(), size, options)));
            faults = differences(same, std::exchange(want, same));
        }
        Memory output = Memory::output(stream, values.dtype, want.shape, {output_layout});
        eval_into(stream, output.view(), resize(input.expr(), size, options));
        faults += output.check(want);
        return no_faults(
            faults.empty() ? "" : fmt::format("{} to {} x {}: {}", input.describe(), size.height, size.width, faults));
    }

    Size random_size(int most) {
        const auto side = [&] { return random.between(1, random.one_in(4) ? 4 : most); };
        return {side(), side()};
    }

    Layout output_layout = Layout::packed;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a class's name.
#define RESIZE_CONTRACT(suite, instances)   \
    class suite : public ResizeContract {}; \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(instances), testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)

RESIZE_CONTRACT(Resize, on_every_target());
RESIZE_CONTRACT(ResizeByFilter, on_every_target(resize_option_names()));
RESIZE_CONTRACT(ResizeByDtype, on_every_device(dtype_parts()));
RESIZE_CONTRACT(ResizeByLayout, on_every_device(layout_parts()));
RESIZE_CONTRACT(ResizeOnce, on_every_device());

TEST_P(Resize, GivesWhatPillowAndOpenCvGaveForOneRow) {
    const Expr x = row(DType::u8, {0, 10, 200, 255, 90, 30, 160}).expr();
    const std::vector<std::vector<Sample>> widths_3_and_10{{10, 255, 30, 0, 10, 10, 200, 255, 255, 90, 30, 30, 160},
                                                           {5, 182, 95, 0, 10, 10, 200, 255, 255, 90, 30, 30, 160},
                                                           {47, 176, 89, 0, 5, 58, 191, 236, 197, 87, 45, 89, 160},
                                                           {44, 184, 87, 0, 0, 48, 193, 255, 209, 84, 29, 87, 168},
                                                           {47, 184, 84, 4, 0, 48, 191, 255, 210, 81, 14, 92, 172},
                                                           {0, 200, 90, 0, 0, 10, 200, 200, 255, 90, 90, 30, 160},
                                                           {7, 255, 73, 0, 5, 58, 191, 236, 197, 87, 45, 89, 160},
                                                           {33, 192, 94, 0, 6, 37, 200, 239, 208, 90, 39, 86, 160}};
    for (std::size_t i = 0; i < widths_3_and_10.size(); ++i) {
        const ResizeOptions options = all_resize_options()[i];
        EXPECT_TRUE(give({resize(x, {1, 3}, options), resize(x, {1, 10}, options)}, widths_3_and_10[i]))
            << resize_option_names()[i];
    }
}

TEST_P(Resize, SamplesAtPixelCentres) {
    for (const Like like : {Like::opencv, Like::torch}) {
        EXPECT_TRUE(give({resize(row(DType::f32, {0, 40, 80, 120}).expr(), {1, 2}, {.like = like})}, {20, 100}));
        EXPECT_TRUE(give({resize(row(DType::f32, {0, 100}).expr(), {1, 4}, {.like = like})}, {0, 25, 75, 100}));
    }
    EXPECT_TRUE(give({resize(row(DType::f32, {224, 0, 0, 0, 224, 0, 0, 0}).expr(), {1, 2})},
                     {Sample::near(64, 1e-4), Sample::near(40, 1e-4)}));
    const Expr x = row(DType::u8, {10, 20, 30, 40, 50, 60, 70}).expr();
    EXPECT_TRUE(give({resize(x, {1, 3}, {Filter::nearest}), resize(x, {1, 3}, {Filter::nearest, Like::opencv})},
                     {20, 40, 60, 10, 30, 50}));
}

TEST_P(Resize, ANanSpoilsOnlyTheOutputsThatReadIt) {
    const Expr x = row(DType::f32, {1, 1, 1, 1, 1, 1, 1, nan}).expr();
    EXPECT_TRUE(give({resize(x, {1, 4}, {Filter::box}), resize(x, {1, 4}, {.like = Like::torch})},
                     {1, 1, 1, nan, 1, 1, 1, nan}));
    EXPECT_TRUE(give({resize(x, {1, 8}, {Filter::lanczos})}, {1, 1, 1, 1, 1, 1, 1, nan}));
}

TEST_P(Resize, ANanSpoilsOnlyItsOwnOutputsInALongRow) {
    // Outputs have two or three taps, so some lie beside the NaN and do not read it.
    for (int place = 100; place < 108; ++place) {
        std::vector<float> samples(210, 1);
        samples[place] = std::numeric_limits<float>::quiet_NaN();
        const Image x = Image::copy_of(stream, View(samples.data(), 1, 210).any());
        const Expr resized = resize(x, {1, 150}, {Filter::area, Like::opencv});
        const int readers = ((place + 1) * 5 + 6) / 7 - place * 5 / 7;
        EXPECT_TRUE(give({count_nonzero(~isfinite(resized))}, {static_cast<double>(readers)})) << place;
    }
}

TEST_P(ResizeByFilter, BytesOfRandomSizesFollowTheLibrary) {
    const ResizeOptions options = all_resize_options()[part()];
    for (int i = 0; i < (on_gpu() ? 60 : 12); ++i) {
        const Size from = random_size(i % 3 == 0 ? 200 : 60);
        const Array values = random.array(DType::u8, {from.height, from.width, 3, random.between(1, 2)});
        ASSERT_TRUE(resizes(values, random_size(i % 4 == 0 ? 150 : 40), options, {Layout::pitched, i}));
    }
}

TEST_P(ResizeByFilter, WholeRatiosUnchangedAxesAndLongImagesFollowTheLibrary) {
    const ResizeOptions options = all_resize_options()[part()];
    const Array values = random.array(DType::u8, {36, 48, 3});
    for (const Size size :
         {Size{18, 24}, Size{12, 12}, Size{36, 48}, Size{36, 24}, Size{9, 48}, Size{72, 96}, Size{12, 96}}) {
        EXPECT_TRUE(resizes(values, size, options));
    }
    EXPECT_TRUE(resizes(random.array(DType::u8, {3, 1920, 3}), {2, 224}, options));
    EXPECT_TRUE(resizes(random.array(DType::u8, {1080, 3, 3}), {416, 5}, options));
    EXPECT_TRUE(resizes(random.array(DType::u8, {2, 30, 3}), {3, 2100}, options));
    EXPECT_TRUE(resizes(random.array(DType::u8, {3, 9001, 3, 2}), {2, 3}, options));
    EXPECT_TRUE(resizes(random.array(DType::u8, {40001, 3, 3}), {2, 2}, options));
}

TEST_P(ResizeByDtype, FollowsTheSameTaps) {
    for (const ResizeOptions& options :
         {ResizeOptions{Filter::nearest}, ResizeOptions{Filter::bicubic}, ResizeOptions{Filter::area, Like::opencv},
          ResizeOptions{Filter::bilinear, Like::torch}}) {
        const bool overflows = dtype() == DType::bf16 || dtype() >= DType::f32;
        const Array values = random.array(dtype(), {37, 53, 2}, overflows ? Values::few : Values::any);
        if (dtype() != DType::boolean || options.filter == Filter::nearest) {
            EXPECT_TRUE(resizes(values, {16, 23}, options));
            EXPECT_TRUE(resizes(values, {50, 41}, options));
        }
    }
}

TEST_P(ResizeByLayout, ReadsAndWritesAnyLayout) {
    output_layout = all_layouts.at((part() + 3) % all_layouts.size());
    for (const Like like : {Like::pillow, Like::opencv}) {
        EXPECT_TRUE(resizes(random.array(DType::u8, {70, 131, 3, 2}), {33, 45}, {.like = like}, {layout(), 1}));
    }
}

TEST_P(ResizeOnce, TakesAnyChannelCount) {
    for (const int channels : {1, 2, 4, 16}) {
        const Array values = random.array(DType::u8, {40, 66, channels});
        EXPECT_TRUE(resizes(values, {17, 29}, {}));
        EXPECT_TRUE(resizes(values, {20, 33}, {.like = Like::opencv}));
    }
}

TEST_P(ResizeOnce, AnExtremeShrinkKeepsAFlatImage) {
    EXPECT_TRUE(give({resize(filled(DType::f32, {2000, 2000}, 3), {2, 2})}, std::vector(4, Sample::near(3, 1e-4))));
}

TEST_P(ResizeOnce, FusesWithWhatComesBeforeAndAfter) {
    const Term a = noise(DType::u8, {90, 150, 3});
    const Term b = noise(DType::u8, {90, 150, 3});
    const Expr other = noise(DType::u8, {70, 65, 3}).expr();
    const Expr before = cast(sqrt(absdiff(a.expr(), flip(b.expr(), Flip::horizontal))) * 16, DType::u8);
    for (const Like like : {Like::pillow, Like::opencv}) {
        const auto after = [&](const Expr& x) { return all_of(x - other, sum(absdiff(x, other)), min_max_loc(x)); };
        const std::vector<Expr> fused = after(resize(before, {70, 65}, {.like = like}));
        EXPECT_TRUE(explain_all(stream, fused).starts_with("1 stage"));
        const std::vector<Image> got = eval_all(stream, fused);
        const std::vector<Image> want =
            eval_all(stream, after(eval(stream, resize(eval(stream, before), {70, 65}, {.like = like}))));
        for (std::size_t i = 0; i < got.size(); ++i) {
            EXPECT_TRUE(no_faults(differences(read_back(got[i]), read_back(want[i])))) << i;
        }
    }
}

TEST_P(ResizeOnce, MayWriteOverItsInput) {
    const Array values = random.array(DType::u8, {64, 64});
    const Memory memory = Memory::input(stream, values);
    const AnyView corner = memory.view().crop({0, 0, 40, 40});
    eval_into(stream, corner, resize(memory.view(), {40, 40}));
    EXPECT_TRUE(no_faults(differences(read_back(Image::copy_of(stream, corner)), resized(values, {40, 40}, {}))));
}

TEST_P(ResizeOnce, RefusesWhatTheLibraryLacks) {
    const Expr x = noise(DType::u8, {4, 4}).expr();
    EXPECT_REFUSED(resize(x, {0, 4}), "size", "0 x 4");
    EXPECT_REFUSED(resize(noise(DType::u8, {0, 4}).expr(), {2, 2}), "empty");
    EXPECT_REFUSED(resize(x, {2, 2}, {Filter::lanczos, Like::opencv}), "opencv", "lanczos", "area");
    EXPECT_REFUSED(resize(x, {2, 2}, {Filter::area}), "pillow", "area");
    EXPECT_REFUSED(resize(x, {2, 2}, {.antialias = true}), "antialias", "torch");
    EXPECT_REFUSED(resize(sum(x), {2, 2}), "statistic");
}

}  // namespace
}  // namespace pixfuse::test
