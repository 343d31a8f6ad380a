// Past a stated limit, a call is refused before it uses much memory or time. Just under one, it works.

#include <numeric>

#include "support/contract.hpp"
#include "support/process.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

constexpr std::int64_t two_31 = std::int64_t{1} << 31;

/// One byte, seen as an image of any shape.
Expr repeated(Shape shape) {
    static const std::uint8_t one = 1;
    AnyView view = AnyView::interleaved(&one, u8, {1, 1});
    view.shape = shape;
    view.strides = {0, 0, 0, 0};
    return view;
}

TEST(Limits, OnSidesSamplesAndChannels) {
    expect_under_caps([] {
        for (const Shape shape : {Shape{two_31, 1}, Shape{1, two_31}, Shape{1, 1, 1, two_31}, Shape{-1, 1}}) {
            EXPECT_REFUSED(Image(Stream::cpu(), shape, u8), "2^31");
            EXPECT_REFUSED(repeated(shape), "2^31");
        }
        for (const Shape shape : {Shape{1 << 23, (1 << 23) + 1}, Shape{two_31 - 1, two_31 - 1, 16, two_31 - 1}}) {
            EXPECT_REFUSED(Image(Stream::cpu(), shape, f64), "2^46");
            EXPECT_REFUSED(repeated(shape), "2^46");
        }
        EXPECT_REFUSED(Image(Stream::cpu(), {1, 1, max_channels + 1}, u8), "16");
        EXPECT_REFUSED(merge(std::vector(100'000, repeated({9, 9}))), "16");
    });
}

TEST(Limits, OnWhatAnOperationWouldMake) {
    expect_under_caps([] {
        const Expr small = repeated({9, 9, 3});
        const Expr vast = repeated({1 << 23, 1 << 23});
        EXPECT_REFUSED(resize(small, {two_31, 1}), "2147483647");
        EXPECT_REFUSED(resize(small, {1 << 23, 1 << 23}), "2^46");
        EXPECT_REFUSED(to_tensor(small, {1 << 30, 1 << 30}), "2^46");
        EXPECT_REFUSED(to_tensor(small, {8, 8}, {.fit = Fit::crop, .short_side = two_31}), "2147483647");
        EXPECT_REFUSED(integral(repeated({1, two_31 - 1})), "2^31");
        EXPECT_REFUSED(integral(vast), "2^46");
        EXPECT_REFUSED(integral(repeated({1 << 20, 1 << 20}), {s32}), "wrap");
        EXPECT_REFUSED(vast * sum(repeated({1, 1, 16, 1 << 30})), "2^46");
        EXPECT_REFUSED(px::merge({vast, vast}), "2^46");
        EXPECT_REFUSED(histogram(repeated({1, 1, 16, two_31 - 1}), max_histogram_bins, {0, 1}), "2^46");
        EXPECT_REFUSED(sum(repeated({9, 9, 1, 1 << 20}), {.regions = {repeated({1 << 20, 4})}}), "2^31");
    });
}

TEST(Limits, OnBinsAndWindows) {
    expect_under_caps([] {
        const Expr x = repeated({9, 9});
        for (const int past : {max_histogram_bins + 1, INT32_MAX}) {
            EXPECT_REFUSED(histogram(x, past, {0, 1}), "65536");
        }
        for (const int past : {max_window_side + 2, INT32_MAX}) {
            EXPECT_REFUSED(box_blur(x, past), "255");
            EXPECT_REFUSED(local_mean_std(x, {3, past}), "255");
            EXPECT_REFUSED(sauvola(x, past), "255");
            EXPECT_REFUSED(gaussian_blur(x, 1, {past}), "255");
            EXPECT_REFUSED(erode(x, {3, past}), "255");
            EXPECT_REFUSED(median_blur(x, past), "15");
            EXPECT_REFUSED(gaussian_blur(x, past, {.like = Like::opencv}), "255");
        }
        // A Gaussian's sigma has no limit, since its taps are folded onto the image.
        EXPECT_NO_THROW(static_cast<void>(gaussian_blur(x, 1e300)));
    });
}

TEST(Limits, OnNodesHoweverAnExpressionGrows) {
    expect_under_caps([] {
        const std::vector<std::function<Expr(const Expr&)>> steps{
            [](const Expr& x) { return x + 1; },
            [](const Expr& x) { return x + x; },
            [](const Expr& x) { return x + flip(x, Flip::both); },
            [](const Expr& x) { return x - mean_std(x).mean; },
            [](const Expr& x) { return box_blur(x, 3); },
            [](const Expr& x) { return transpose(resize(x, {9, 9})); },
            [](const Expr& x) { return channel(px::merge({x, x}), 1); }};
        for (const auto& step : steps) {
            const auto grow = [&] {
                for (Expr x = repeated({9, 9});;) {
                    x = step(x);
                }
            };
            EXPECT_REFUSED(grow(), "1024");
        }
    });
}

TEST(Limits, AResultTooLargeForMemoryIsAnError) {
    expect_under_caps([] {
        const Stream cpu = Stream::cpu();
        const Expr vast = repeated({1 << 22, 1 << 22});
        EXPECT_THROW(eval(cpu, vast + 1), OutOfMemory);
        EXPECT_THROW(eval(cpu, sum(integral(vast))), OutOfMemory);
        EXPECT_THROW(eval(cpu, resize(repeated({9, 9}), {two_31 - 1, 1 << 14}, {Filter::lanczos})), OutOfMemory);
        EXPECT_THROW(eval(cpu, sum(box_blur(resize(repeated({9, 9}), {1 << 22, 1 << 22}), 3))), OutOfMemory);
    });
}

TEST(Limits, NodesAreCountedExactlyWhileOtherExpressionsShareThem) {
    std::array<Expr, 2> chains;
    chains.fill(cast(repeated({1, 1}), f64));
    for (int nodes = 2; nodes < max_expression_nodes; ++nodes) {
        for (Expr& chain : chains) {
            chain = chain + chain;
        }
    }
    EXPECT_REFUSED(sqrt(chains[0]), "1024");
    EXPECT_EQ(read_back(eval(Stream::cpu(), flip(chains[1], Flip::both))).samples[0].low, 0x1p1022);
}

class LargeExpressions : public Contract {
protected:
    void SetUp() override {
        Contract::SetUp();
        if (!IsSkipped() && on_gpu() && channels() > 1 && test_scale() == 1) {
            GTEST_SKIP() << "compiles for many seconds: set PIXFUSE_TEST_SCALE=2";
        }
    }

    static int channels() { return part() == 0 ? 1 : max_channels; }
};

INSTANTIATE_TEST_SUITE_P(, LargeExpressions, testing::ValuesIn(on_every_device({"1", "16"})),
                         testing::PrintToStringParamName());

/// A term's text is a tree, which sharing would make vast.
Term unnamed(const Term& term) { return {term.expr(), term.want(), "x"}; }

TEST_P(LargeExpressions, OfADeepAndSharedChain) {
    const Shape shape{5, 37, channels()};
    Term before = noise(u8, shape, Values::any, {Layout::pitched});
    Term last = noise(u8, shape);
    std::vector<Term> results;
    for (int i = 0; i < 500; ++i) {
        before = std::exchange(
            last,
            unnamed(cast(i % 2 == 0 ? apply(Op::bit_xor, {before, last}) : apply(Op::absdiff, {before, last}), u8)));
        if (i == 250) {
            results.push_back(last);
        }
    }
    results.push_back(flip(crop(last, {1, 1, 30, 3}), Flip::both));
    EXPECT_TRUE(agree(results));
}

TEST_P(LargeExpressions, OfHundredsOfImagesAndNumbers) {
    const Shape shape{3, 37, channels()};
    Term total = noise(f32, {3, 37, shape.channels, 2});
    for (int i = 0; i < 250; ++i) {
        total = unnamed(total + noise(u8, shape) * Term(0.5 + i));
    }
    EXPECT_TRUE(agree({total, statistic(Stat::max, total)}, {{}, {}}));
}

TEST_P(LargeExpressions, OfHundredsOfStatistics) {
    const Shape shape{3, 37, channels()};
    std::vector<Term> each;
    Term total = 0;
    for (int i = 0; i < 100; ++i) {
        each.push_back(statistic(Stat::max, noise(u8, shape)));
        total = unnamed(total + each.back());
    }
    EXPECT_TRUE(agree({total}));
    EXPECT_TRUE(agree(each));
}

TEST_P(LargeExpressions, WhereEachStepNeedsTheLastOnesStatistic) {
    Term x = noise(f32, {3, 37, channels()}, Values::few);
    for (int i = 0; i < (on_gpu() ? 18 : 100); ++i) {
        x = unnamed(statistic(Stat::max, x) - x);
    }
    EXPECT_TRUE(agree({x}));
}

TEST_P(LargeExpressions, InPlaceAndUnderAWindowOrBoxes) {
    const Image first = filled(f32, {9, 40, channels()}, 1);
    Expr total = first;
    for (int i = 0; i < 70; ++i) {
        total = total + filled(u8, first.shape(), 1);
    }
    const std::array corners{1, 2, 5, 4};
    EXPECT_TRUE(give({norm(box_blur(total, 3), Norm::inf),
                      norm(total, Norm::l1, {.regions = {AnyView::interleaved(corners.data(), s32, {1, 4})}})},
                     {Sample::near(71, 1e-4), 71 * 20 * first.channels()}));
    eval_into(stream, first, total + first);
    EXPECT_TRUE(give({norm(first - 72, Norm::inf)}, {0}));
}

TEST(LargePlans, OfThousandsOfResultsStillSeeWhichOverlap) {
    expect_under_caps([] {
        constexpr int count = 30'000;
        std::vector<std::int32_t> from(count);
        std::vector<std::int32_t> to(count);
        std::iota(from.begin(), from.end(), 0);
        const auto pixel = [](std::int32_t& sample) { return AnyView::interleaved(&sample, s32, {1, 1}); };
        std::vector<Expr> exprs;
        std::vector<Pixels> outputs;
        for (int i = 0; i < count; ++i) {
            exprs.emplace_back(pixel(from[i]));
            outputs.emplace_back(pixel(to[i]));
        }
        // The first result lands on the last one's input, and the second where the last but one does.
        outputs[0] = pixel(from[count - 1]);
        outputs[1] = outputs[count - 2];
        std::vector<std::int32_t> want = from;
        want[1] = 0;
        eval_all_into(Stream::cpu(), outputs, exprs);
        EXPECT_TRUE(to == want);
        EXPECT_EQ(from.back(), 0);
    });
}

TEST(LargePlans, GrowNoFasterThanTheirExpressions) {
    expect_under_caps([] {
        const Expr image = repeated({9, 9, max_channels});
        const std::vector<std::function<Expr(const Expr&)>> steps{[](const Expr& x) { return x - sum(x); },
                                                                  [](const Expr& x) { return x + box_blur(x, 3); },
                                                                  [&](const Expr& x) { return sqrt(x * x + image); }};
        for (const auto& step : steps) {
            const auto plan_size = [&](int count) {
                Expr x = image;
                for (int i = 0; i < count; ++i) {
                    x = step(x);
                }
                return static_cast<double>(explain(Stream::cpu(), x).size());
            };
            EXPECT_LT(plan_size(240), 4.6 * plan_size(60));
        }
    });
}

}  // namespace
}  // namespace pixfuse::test
