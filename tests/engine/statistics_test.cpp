#include "support/contract.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

PIXFUSE_CONTRACT(StatisticsOfEachDType, on_every_target(dtype_parts()));
PIXFUSE_CONTRACT(StatisticsInEachLayout, on_every_target(layout_parts()));
PIXFUSE_CONTRACT(Statistics, on_every_target());
PIXFUSE_CONTRACT(Quality, on_every_target());

std::vector<Term> every_statistic(const Term& x, const Term& mask = {}) {
    std::vector<Term> terms{norm(x, Norm::inf, mask), norm(x, Norm::l1, mask), norm(x, Norm::l2, mask)};
    for (int stat = 0; stat <= static_cast<int>(Stat::max_y); ++stat) {
        terms.push_back(statistic(static_cast<Stat>(stat), x, mask));
    }
    return terms;
}

Sample about(Number value) { return Sample::near(value, 1e-13 * std::abs(value)); }

TEST_P(StatisticsOfEachDType, AllTogetherWithAndWithoutAMask) {
    for (const Shape shape : {Shape{2, 3}, Shape{9, 129}, Shape{61, 523}, Shape{0, 5}}) {
        const Term x = noise(dtype(), shape, shape.height == 9 ? Values::few : Values::any);
        EXPECT_TRUE(agree(every_statistic(x)));
        EXPECT_TRUE(agree(every_statistic(x, noise(u8, shape, Values::few))));
    }
}

TEST_P(StatisticsOfEachDType, TheEndsOfTheDTypeAreFoundAndAddUp) {
    const Number low = is_float(dtype()) ? -inf : lowest(dtype());
    const Number high = is_float(dtype()) ? inf : highest(dtype());
    for (const Number value : {low, high}) {
        const Term x = given(dtype(), {33, 67}, {value});
        EXPECT_TRUE(agree(every_statistic(x)));
        EXPECT_TRUE(agree(every_statistic(x, given(u8, {33, 67}, {0, 0, 0, 7}))));
    }
}

TEST_P(StatisticsOfEachDType, ServesAsAMask) {
    const Term mask = noise(dtype(), {19, 77}, Values::awkward, {Layout::pitched, 1});
    const Term x = noise(u8, {19, 77, 3});
    EXPECT_TRUE(agree({statistic(Stat::sum, x, mask), statistic(Stat::mean, x, mask)}));
}

TEST_P(StatisticsInEachLayout, ReadNothingButTheirPixels) {
    for (const auto& [type, channels] : {std::pair{u8, 1}, {f32, 3}}) {
        for (int width = 2; width <= 140; width += 3) {
            const Term x = noise(type, {5, width, channels, 2}, Values::few, {layout(), width % 17});
            const Term mask = noise(u8, {5, width}, Values::few, {layout(), width % 7});
            ASSERT_TRUE(agree({statistic(Stat::sum, x), statistic(Stat::max, x, mask), statistic(Stat::min_x, x, mask),
                               statistic(Stat::min_y, x, mask)}));
        }
    }
}

TEST_P(Statistics, TakeOneToSixteenChannels) {
    for (int channels = 1; channels <= max_channels; ++channels) {
        const Term x = noise(channels % 2 == 1 ? u8 : f32, {11, 301, channels});
        EXPECT_TRUE(agree({statistic(Stat::mean, x), statistic(Stat::std, x), norm(x, Norm::l1)}));
    }
}

TEST_P(Statistics, NormsOfADifferenceArePooledOrPerChannelAndRelative) {
    for (const DType type : {u8, s16, f32}) {
        const Term a = noise(type, {23, 97, 3, 2});
        const Term b = noise(type, {23, 97, 3});
        const Term mask = noise(boolean, {23, 97, 1, 2});
        std::vector<Term> terms;
        for (const Norm kind : {Norm::inf, Norm::l1, Norm::l2}) {
            terms.insert(terms.end(), {norm_diff(a, b, kind, mask), norm_diff(a, b, kind, mask, true),
                                       norm_diff(a, b, kind, mask, true, true)});
        }
        EXPECT_TRUE(agree(terms));
    }
}

TEST_P(Statistics, ARelativeNormOfEqualImagesIsZeroEvenIfBothAreBlack) {
    const Expr black = row(u8, {0, 0}).expr();
    EXPECT_TRUE(give({norm_diff(row(u8, {0, 0}).expr(), black, Norm::l2, {.relative = true})}, {0}));
    EXPECT_TRUE(give({norm_diff(row(u8, {0, 1}).expr(), black, Norm::l2, {.relative = true})}, {inf}));
}

TEST_P(Statistics, NarrowIntegersDoNotOverflow) {
    EXPECT_TRUE(
        give({norm_diff(filled(u8, {128, 128, 3}, 250), filled(u8, {128, 128, 3}, 0), Norm::l2)}, {55425.62584220407}));
    const Expr x = row(s16, {-32768, 9, -4}).expr();
    EXPECT_TRUE(give({norm(x, Norm::inf), abs_sum(x)}, {32768, 32781}));
    EXPECT_TRUE(give({sqr_sum(row(u16, {255, 256, 50000}).expr())}, {2500130561.0}));
}

TEST_P(Statistics, TotalsOfABrightFourKImageAreExact) {
    constexpr Number pixels = 2160 * 3840;
    for (const auto& [type, value] : {std::pair{u8, 255}, {s8, -128}, {u16, 65535}, {s16, -32768}}) {
        const Image x = filled(type, {2160, 3840}, value);
        const auto squares = static_cast<double>(pixels * value * value);
        EXPECT_TRUE(give(all_of(sum(x), sqr_sum(x), count_nonzero(x), mean_std(x)),
                         {pixels * value, squares, pixels, value, 0}));
    }
}

TEST_P(Statistics, WideIntegerTotalsRoundOnce) {
    const Expr x = row(s64, {highest(s64), highest(s64), 3, lowest(s64), lowest(s64)}).expr();
    EXPECT_TRUE(give({sum(x)}, {1}));
}

TEST_P(Statistics, FloatsAddInDouble) {
    const Image x = filled(f32, {64, 64}, 1);
    fill(x, {0, 0, 1, 1}, 16777216);
    for (int repeat = 0; repeat < 20; ++repeat) {
        ASSERT_EQ(eval(stream, sum(x)).value(), 16781311);
    }
    EXPECT_TRUE(give({sqr_sum(row(f32, {0x1p100}).expr())}, {0x1p200}));
}

TEST_P(Statistics, FloatTotalsRepeatBitForBitAtAnyThreadCount) {
    const Image bits = random_image(s32, {1080, 1921, 1, 2});
    const Image x = eval(stream, cast(bits / 7e5 * sqr(bits / 1e7), f32));
    const auto totals = [&] {
        std::vector<Number> values;
        const auto exprs = all_of(sum(x), sqr_sum(x), mean_std(x), reduce(x, Reduction::sum, Over::height),
                                  reduce(x, Reduction::sum, Over::width), crop(integral(x), {1900, 1000, 20, 80}));
        for (const Image& image : eval_all(stream, exprs)) {
            for (const Sample& sample : read_back(image).samples) {
                values.push_back(sample.low);
            }
        }
        return values;
    };
    const std::vector<Number> first = totals();
    for (const int threads : {1, 2, 5}) {
        set_num_threads(threads);
        EXPECT_TRUE(totals() == first) << threads << " threads";
    }
}

TEST_P(Statistics, DeviationDoesNotCancel) {
    EXPECT_TRUE(give({mean_std(given(f64, {3, 3}, {0.7}).expr()).std}, {Sample(0, 1e-15)}));
    for (const DType type : {f64, s32}) {
        for (const Shape shape : {Shape{1, 3}, Shape{300, 999}}) {
            const Expr x = given(type, shape, {1e9, 1e9 + 1, 1e9 + 2}).expr();
            EXPECT_TRUE(give(all_of(mean_std(x)), {about(1e9 + 1), Sample::near(0.816496580927726, 1e-9)}));
        }
    }
}

TEST_P(Statistics, AnOutlierInTheFirstPixelDoesNotSpoilTheDeviation) {
    Array values = random.array(f64, {200, 301});
    values.samples[0] = 1e12;
    const Term x = input(stream, values);
    EXPECT_TRUE(agree({statistic(Stat::mean, x), statistic(Stat::std, x)}));
}

TEST_P(Statistics, AMaskSelectsThePlaces) {
    const Expr x = given(u8, {2, 2}, {2, 9, 5, 7}).expr();
    EXPECT_TRUE(give(all_of(min_max_loc(x, {given(u8, {2, 2}, {1, 0, 1, 1}).expr()})), {2, 7, 0, 0, 1, 1}));
    EXPECT_TRUE(give(all_of(min_max_loc(x, {given(u8, {2, 2}, {0}).expr()})), {nan, nan, -1, -1, -1, -1}));
}

TEST_P(Statistics, NothingSelectedGivesZeroTotalsAndNaNOtherwise) {
    for (const Shape shape : {Shape{3, 50}, Shape{0, 50}, Shape{3, 0}}) {
        const Expr x = given(f32, shape, {5}).expr();
        const Selection none{given(u8, shape, {0}).expr()};
        EXPECT_TRUE(give(all_of(sum(x, none), count_nonzero(x, none), norm(x, Norm::inf, {none.mask}),
                                mean_std(x, none), min_max(x, none)),
                         {0, 0, 0, nan, nan, nan, nan}));
    }
}

TEST_P(Statistics, WhatAMaskExcludesHasNoEffect) {
    const Expr a = row(f32, {3, nan, 4, inf}).expr();
    const Expr b = row(f32, {0, 0, 0, 0}).expr();
    const NormDiffOptions options{.mask = row(u8, {1, 0, 1, 0}).expr()};
    EXPECT_TRUE(give(all_of(norm_diff(a, b, Norm::l1, options), norm_diff(a, b, Norm::l2, options),
                            norm_diff(a, b, Norm::inf, options), mean_std(a, {options.mask})),
                     {7, 5, 4, 3.5, 0.5}));
}

TEST_P(Statistics, NaNPropagatesFromAnyPlaceUnlessMasked) {
    for (const int place : {0, 17, 36}) {
        std::vector<Number> values(37, 5);
        values[20] = -2;
        values[30] = 8;
        values[place] = nan;
        const Expr x = row(f32, values).expr();
        EXPECT_TRUE(give(all_of(min_max_loc(x), min_max(x), norm(x, Norm::inf), sum(x), mean_std(x)),
                         {nan, nan, place, 0, place, 0, nan, nan, nan, nan, nan, nan}));
        EXPECT_TRUE(give(all_of(min_max_loc(x, {.mask = isfinite(x)})), {-2, 8, 20, 0, 30, 0}));
    }
}

TEST_P(Statistics, TheFirstOfManyNaNsIsThePlace) {
    const Image x = filled(f32, {700, 900}, 5);
    fill(x, {811, 333, 2, 1}, nan);
    fill(x, {0, 334, 900, 366}, nan);
    EXPECT_TRUE(give(all_of(min_max_loc(x)), {nan, nan, 811, 333, 811, 333}));
}

TEST_P(Statistics, NaNCountsAsNonZeroAndNegativeZeroDoesNot) {
    EXPECT_TRUE(give({count_nonzero(row(f32, {nan, -0.0, 0, 1e-45, -inf}).expr())}, {3}));
}

TEST_P(Statistics, TiesGoToTheFirstInRowOrder) {
    const Image x = filled(u8, {300, 300}, 5);
    for (const auto& [column, line, value] :
         {std::array{299, 0, 9}, {0, 1, 9}, {150, 299, 9}, {7, 2, 1}, {3, 280, 1}}) {
        fill(x, {column, line, 1, 1}, value);
    }
    for (int repeat = 0; repeat < 20; ++repeat) {
        ASSERT_TRUE(give(all_of(min_max_loc(x)), {1, 9, 7, 2, 299, 0}));
    }
    EXPECT_TRUE(give(all_of(min_max_loc(transpose(x))), {1, 9, 280, 3, 1, 0}));
    EXPECT_TRUE(give(all_of(min_max_loc(flip(x, Flip::both))), {1, 9, 296, 19, 149, 0}));
}

TEST_P(Statistics, AViewAtAnyAlignmentSeesOnlyItself) {
    for (int left = 1; left <= 17; ++left) {
        const Image whole = filled(u8, {5, 64}, 200);
        const Image part = whole.crop({left, 1, 32, 3});
        eval_into(stream, part, 2);
        EXPECT_TRUE(give(all_of(sum(part), min_max(part)), {192, 2, 2}));
        eval_into(stream, part, sqr(part));
        const auto want = [&](Index at) { return at.y >= 1 && at.y < 4 && at.x >= left && at.x < left + 32 ? 4 : 200; };
        EXPECT_TRUE(no_faults(differences(read_back(whole), make_array(u8, {5, 64}, want))));
    }
}

TEST_P(Statistics, ValuesAreReadByChannelAndImage) {
    const Statistic totals = eval(stream, sum(given(u8, {1, 1, 3, 2}, {1, 2, 3, 4, 5, 6}).expr()));
    EXPECT_EQ(totals.values(), (std::vector<double>{1, 2, 3, 4, 5, 6}));
    EXPECT_EQ(totals.value(1, 1), 5);
    EXPECT_EQ(totals.image().device(), stream.device());
    EXPECT_TRUE(give({channel(totals * 2, 2)}, {6, 12}));
    EXPECT_REFUSED(totals.value(), "3");
    EXPECT_REFUSED(totals.value(3), "3");
    EXPECT_REFUSED(totals.value(0, 2), "2");
}

TEST_P(Statistics, AnEvaluatedStatisticIsAnOperandOfPixelsOfAnySize) {
    const auto [mean, deviation] = eval(stream, mean_std(given(u8, {2, 1, 2}, {1, 10, 3, 20}).expr()));
    const Expr z = (given(u8, {1, 2, 2}, {0, 0, 4, 25}).expr() - mean) / deviation;
    EXPECT_EQ(z.dtype(), f32);
    EXPECT_TRUE(give({z}, {-2, -3, 2, 2}));
}

TEST_P(Statistics, FeedPixelsMasksAndOtherStatistics) {
    const Term x = noise(u8, {120, 333, 1, 2});
    const Term mean = statistic(Stat::mean, x);
    const Term bright = x > mean;
    const Term centred = x - statistic(Stat::mean, x, bright);
    EXPECT_TRUE(agree({(x - mean) / statistic(Stat::std, x), statistic(Stat::count_nonzero, bright),
                       statistic(Stat::abs_sum, centred) / statistic(Stat::max, x), mean}));
}

TEST_P(Statistics, CountsAndPlacesAreOperandsToo) {
    const Expr x = row(u8, {0, 3, 9, 0}).expr();
    EXPECT_TRUE(
        give({sum(x) / count_nonzero(x), x * count_nonzero(x), min_max_loc(x).max_loc.x + 1}, {6, 0, 6, 18, 0, 3}));
}

/// The fields of a `Comparison`, for one image.
std::vector<Sample> comparison(const Array& a, const Array& b, const Array& mask, Number tolerance, Number range) {
    Number pixels = 0;
    Number l1 = 0;
    Number squares = 0;
    Number differing = 0;
    Number largest = -1;
    Index worst;
    const Array difference = reference::apply(Op::absdiff, {&a, &b});
    for_each_index(mask.shape, [&](Index at) {
        if (mask[at].low == 0) {
            return;
        }
        Number here = 0;
        for (int c = 0; c < a.shape.channels; ++c) {
            const Number d = difference[{at.y, at.x, c}].low;
            here = std::max(here, d);
            l1 += d;
            squares += d * d;
        }
        pixels += 1;
        differing += here > tolerance ? 1 : 0;
        worst = here > largest ? at : worst;
        largest = std::max(largest, here);
    });
    const Number mse = squares / pixels / a.shape.channels;
    return {pixels,     largest,
            about(l1),  about(std::sqrt(squares)),
            about(mse), Sample::near(10 * std::log10(range * range / mse), 1e-10),
            differing,  worst.x,
            worst.y,    differing == 0 ? 1 : 0,
            nan};
}

TEST_P(Quality, CompareGivesEveryMeasure) {
    for (const auto& [type, channels] : {std::pair{u8, 1}, {u8, 3}, {u16, 4}, {f32, 3}}) {
        for (const Shape size : {Shape{5, 33}, Shape{101, 257}}) {
            const Term a = noise(type, {size.height, size.width, channels});
            const Term b = noise(type, {size.height, size.width, channels});
            const Term mask = noise(u8, size, Values::few);
            const CompareOptions options{.mask = mask.expr(), .tolerance = 100, .data_range = 4095};
            EXPECT_TRUE(give(all_of(compare(a.expr(), b.expr(), options)),
                             comparison(a.want(), b.want(), mask.want(), 100, 4095)));
        }
    }
}

TEST_P(Quality, EqualImagesPassAndAnEmptySelectionDoesNot) {
    const Expr a = given(u8, {4, 9, 3}, {1, 2, 3, 4}).expr();
    const Expr b = given(u8, {4, 9, 3}, {1, 2, 3, 4}).expr();
    EXPECT_TRUE(give(all_of(compare(a, b)), {36, 0, 0, 0, 0, inf, 0, 0, 0, 1, nan}));
    const Expr none = given(u8, {4, 9}, {0}).expr();
    EXPECT_TRUE(give(all_of(compare(a, b, {.mask = none}), psnr(a, b, {.mask = none})),
                     {0, 0, 0, 0, nan, nan, 0, -1, -1, 0, nan, nan}));
}

TEST_P(Quality, IntegersTooLargeForF64StillDiffer) {
    const Expr a = row(s64, {0x1p62L + 1, 0x1p62L, -0x1p63L}).expr();
    const Expr b = row(s64, {0x1p62L, 0x1p62L, 0x1p63L - 1}).expr();
    EXPECT_TRUE(give({absdiff(a, b), compare(a, b).differing, compare(a, b, {.tolerance = 1}).differing},
                     {1, 0, 0x1p64L, 2, 1}));
}

TEST_P(Quality, ANaNDiffersAtAnyTolerance) {
    const Expr a = given(f32, {1, 3, 2}, {0, 50, 0, nan, 0, 0}).expr();
    const Expr b = given(f32, {1, 3, 2}, {0}).expr();
    EXPECT_TRUE(give(all_of(compare(a, b, {.tolerance = inf})), {3, nan, nan, nan, nan, nan, 1, 1, 0, 0, nan}));
}

TEST_P(Quality, TheSameNaNOrInfinityInBothIsNoDifference) {
    for (const DType type : {f16, bf16, f32, f64}) {
        const Expr a = row(type, {nan, inf, -inf, 5}).expr();
        const Expr b = row(f32, {nan, inf, -inf, 3}).expr();
        EXPECT_TRUE(give(all_of(compare(a, a, {.data_range = 1})), {4, 0, 0, 0, 0, inf, 0, 0, 0, 1, nan}));
        EXPECT_TRUE(give(all_of(compare(a, b)), {4, 2, 2, 2, 1, nan, 1, 3, 0, 0, nan}));
        EXPECT_TRUE(
            give({compare(a, row(type, {inf, -inf, nan, 5}).expr()).differing, norm_diff(a, a, Norm::l1)}, {3, nan}));
    }
}

TEST_P(Quality, TheToleranceMayBeAnImageAndIsInclusive) {
    const Expr a = given(u8, {1, 3, 1, 2}, {10, 20, 30, 10, 19, 30}).expr();
    const auto result = compare(a, row(u8, {0, 0, 0}).expr(), {.tolerance = row(u8, {10, 19, 31}).expr()});
    EXPECT_TRUE(give({result.differing, result.passed}, {1, 0, 0, 1}));
}

TEST_P(Quality, PsnrKnowsTheRangeOfBytesOnly) {
    const Expr zero = given(u8, {2, 2, 3}, {0}).expr();
    EXPECT_TRUE(give({psnr(given(u8, {2, 2, 3}, {1}).expr(), zero)}, {about(48.1308036086791)}));
    const Expr deep = given(u16, {2, 2, 3}, {1}).expr();
    EXPECT_TRUE(give({psnr(deep, zero, {.data_range = 4095}), compare(deep, zero).psnr},
                     {about(20 * std::log10(4095.0)), nan}));
    EXPECT_REFUSED(psnr(deep, deep), "data_range", "u16");
    for (const double range : {0.0, -1.0, nan, inf}) {
        EXPECT_REFUSED(psnr(deep, deep, {.data_range = range}), "data_range");
    }
}

TEST_P(Statistics, ExtremesOfNegatedValuesKeepTheirSigns) {
    for (const DType type : {DType::u8, DType::u16, DType::s16}) {
        const Term x = noise(type, {9, 33, 4});
        const Term y = noise(type, {9, 33, 4});
        for (const Term& negated : {apply(Op::negate, {x}), y - x - y}) {
            const Term other = apply(Op::negate, {y});
            EXPECT_TRUE(
                agree({reduce(negated, Reduction::min, Over::width), reduce(negated, Reduction::max, Over::width),
                       apply(Op::minimum, {apply(Op::minimum, {negated, other}), y})}));
        }
    }
}

}  // namespace
}  // namespace pixfuse::test
