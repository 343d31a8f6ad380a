// Integrals, rows and columns, histograms and normalize.

#include <algorithm>

#include "support/contract.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

PIXFUSE_CONTRACT(AxisStatisticsOfEachDType, on_every_target(dtype_parts()));
PIXFUSE_CONTRACT(AxisStatisticsInEachLayout, on_every_target(layout_parts()));
PIXFUSE_CONTRACT(Integrals, on_every_target());
PIXFUSE_CONTRACT(Reductions, on_every_target());
PIXFUSE_CONTRACT(Histograms, on_every_target());
PIXFUSE_CONTRACT(Normalizing, on_every_target());

constexpr std::array reductions{Reduction::sum, Reduction::mean, Reduction::min, Reduction::max};

TEST_P(AxisStatisticsOfEachDType, Integrals) {
    const IntegralOptions options{.wrap = dtype() == s64};
    for (const Shape shape : {Shape{2, 3}, Shape{33, 130}, Shape{70, 259}}) {
        const Term x = noise(dtype(), shape);
        EXPECT_TRUE(agree({integral(x, options), sqr_integral(x, options)}));
    }
}

TEST_P(AxisStatisticsOfEachDType, RowsAndColumns) {
    const int channels = 1 + part() % 4;
    for (const Shape shape : {Shape{2, 3, channels}, Shape{67, 131, channels}}) {
        const Term x = noise(dtype(), shape, shape.height == 2 ? Values::few : Values::any);
        for (const Over over : {Over::height, Over::width}) {
            EXPECT_TRUE(agree({reduce(x, Reduction::sum, over), reduce(x, Reduction::mean, over),
                               reduce(x, Reduction::min, over), reduce(x, Reduction::max, over)}));
        }
    }
}

TEST_P(AxisStatisticsOfEachDType, Histograms) {
    const Term x = noise(dtype(), {41, 203, 2}, Values::awkward);
    const Term mask = noise(u8, {41, 203}, Values::few);
    for (const Interval range : {Interval{-100, 156}, Interval{-3e9, 3e9}, Interval{0.25, 7.3}}) {
        EXPECT_TRUE(agree({histogram(x, 100, range, mask)}));
    }
}

TEST_P(AxisStatisticsInEachLayout, ReadAndWriteOnlyTheirPixels) {
    for (const Shape shape : {Shape{5, 9, 3, 2}, Shape{37, 150, 3, 2}}) {
        const Term x = noise(u8, shape, Values::any, {layout(), 3});
        EXPECT_TRUE(agree({integral(x, {s32}), reduce(x, Reduction::sum, Over::height),
                           reduce(x, Reduction::max, Over::width), histogram(x, 256, {0, 256})},
                          std::vector(4, Destination{{}, {layout(), 1}})));
    }
}

TEST_P(Integrals, AreRightAtEverySizeAroundTheirTiles) {
    for (const int height : {0, 1, 2, 15, 16, 17, 63, 65, 129}) {
        for (const int width : {0, 1, 3, 31, 32, 33, 127, 129, 255, 257, 513}) {
            const Term x = noise(u8, {height, width}, Values::any, {Layout::pitched, width % 7});
            ASSERT_TRUE(agree({integral(x, {s32})}, {{{}, {Layout::packed, height % 4}}}));
        }
    }
}

TEST_P(Integrals, TakeEveryTableTypeAndManyChannels) {
    for (const DType table : {u32, s32, s64, f32, f64}) {
        const Term x = noise(u8, {90, 301, table == u32 ? 16 : 1 + static_cast<int>(table) % 4});
        EXPECT_TRUE(agree({integral(x, {table}), sqr_integral(x, {table})}));
    }
    const Term x = noise(u8, {130, 517, 1, 2});
    EXPECT_TRUE(agree({integral(x, {s32}), sqr_integral(x, {f64})}));
    EXPECT_TRUE(agree({integral(x > 128), sqr_integral(x - flip(x, Flip::horizontal))}));
}

TEST_P(Integrals, OfAPhotographAndOfLongStrips) {
    for (const Shape shape : {Shape{1080, 1920}, Shape{2, 2'000'000}, Shape{2'000'000, 2}}) {
        const Image x = random_image(u8, shape);
        const Image table = eval(stream, px::integral(x, {u32})).to(Stream::cpu());
        const Image host = x.to(Stream::cpu());
        const auto pixel = host.view<const std::uint8_t>();
        const auto cell = table.view<const std::uint32_t>();
        std::int64_t wrong = 0;
        for_each_index(table.shape(), [&](Index at) {
            const auto [y, column, channel, item] = at;
            const std::uint32_t want = y == 0 || column == 0 ? 0
                                                             : pixel(y - 1, column - 1) + cell(y - 1, column) +
                                                                   cell(y, column - 1) - cell(y - 1, column - 1);
            wrong += cell(y, column) != want ? 1 : 0;
        });
        EXPECT_EQ(wrong, 0) << describe(shape);
    }
}

TEST_P(Integrals, DoNotOverflowUnlessAskedToWrap) {
    EXPECT_TRUE(give({px::crop(px::sqr_integral(filled(u8, {200, 200}, 255)), {200, 200, 1, 1})}, {2601000000.0}));
    const Image x = filled(u8, {2902, 2902}, 255);
    const auto last = [](const Expr& table) { return px::crop(table, {2902, 2902, 1, 1}); };
    EXPECT_TRUE(give({last(px::integral(x))}, {2147509020.0}));
    EXPECT_TRUE(give({last(px::integral(x, {s32, true}))}, {2147509020.0 - 0x1p32}));
    EXPECT_REFUSED(px::integral(x, {s32}), "integral", "s32", "wrap");
    EXPECT_EQ(px::integral(x.crop({0, 0, 2901, 2902}), {s32}).dtype(), s32);
    EXPECT_REFUSED(px::sqr_integral(x.crop({0, 0, 200, 200}), {s32}), "sqr_integral", "s32");
}

TEST_P(Integrals, ANaNSpoilsOnlyTheCellsThatCoverIt) {
    Array values = random.array(f32, {150, 300});
    values[{100, 270}] = nan;
    values[{140, 3}] = inf;
    EXPECT_TRUE(agree({integral(input(stream, values))}));
}

Array window_deviations(const Array& x, Box window) {
    const Shape shape{x.shape.height + 1 - window.y - window.height, x.shape.width + 1 - window.x - window.width,
                      x.shape.channels, x.shape.batch};
    return make_array(f32, shape, [&](Index at) {
        Number sum = 0;
        Number squares = 0;
        for_each_index({window.height, window.width}, [&](Index in) {
            const Number value = x[{at.y + window.y + in.y, at.x + window.x + in.x, at.channel, at.item}].low;
            sum += value;
            squares += value * value;
        });
        const Number count = window.width * window.height;
        const Number deviation = std::sqrt(std::max(0.0L, count * squares - sum * sum)) / count;
        return Sample::near(deviation, 3e-7 * deviation + (is_float(x.dtype) ? 1e-3 : 0));
    });
}

TEST_P(Integrals, RectStdIsTheDeviationOfEachWholeWindow) {
    struct Tables {
        DType pixels, sums, squares;
    };
    for (const Tables types : {Tables{u8, s64, s64}, {u8, s32, f64}, {s16, s32, s64}, {f32, f64, f64}}) {
        const Term x = noise(types.pixels, {23, 70, types.sums == s64 ? 3 : 1, 2});
        const auto [sums, squares] =
            eval(stream, px::integral(x.expr(), {types.sums}), px::sqr_integral(x.expr(), {types.squares}));
        for (const Box window : {Box{0, 0, 5, 3}, Box{2, 1, 7, 7}, Box{0, 0, 1, 1}, Box{0, 0, 70, 23}}) {
            EXPECT_TRUE(agree({Term(rect_std(sums, squares, window), window_deviations(x.want(), window), x.text())}));
        }
    }
}

TEST_P(Integrals, RectStdReadsTablesThatWrapped) {
    const Term x = given(u8, {200, 500}, {255, 250, 241});
    const Box window{0, 0, 4, 2};
    for (const DType table : {u32, s32}) {
        const Expr result =
            rect_std(px::integral(x.expr(), {table}), px::sqr_integral(x.expr(), {table, true}), window);
        EXPECT_TRUE(agree({Term(result, window_deviations(x.want(), window), x.text())}));
    }
}

TEST_P(Integrals, RectStdOfAFlatImageIsNeverNaN) {
    const Expr x = given(f64, {3, 3}, {0.7}).expr();
    EXPECT_TRUE(give({rect_std(px::integral(x), px::sqr_integral(x), {0, 0, 2, 2})}, std::vector(4, Sample(0, 1e-7))));
}

TEST_P(Reductions, AreRightAtEverySizeAroundTheirTiles) {
    for (const int height : {0, 1, 2, 7, 33, 257}) {
        for (const int width : {0, 1, 3, 16, 31, 129, 513}) {
            const Term x = noise(u8, {height, width}, Values::any, {Layout::pitched, width % 7});
            ASSERT_TRUE(agree({reduce(x, Reduction::sum, Over::height), reduce(x, Reduction::sum, Over::width)}));
        }
    }
}

TEST_P(Reductions, TakeAMaskAndADType) {
    for (const DType type : {u8, f32}) {
        const Term x = noise(type, {9, 150, 3, 2}, Values::awkward);
        Array selected = random.array(boolean, {9, 150});
        for_each_index(selected.shape,
                       [&](Index at) { selected[at].low = selected[at].high *= at.y == 4 || at.x == 77 ? 0 : 1; });
        const Term mask = input(stream, selected);
        for (const Over over : {Over::height, Over::width}) {
            std::vector<Term> terms{reduce(x, Reduction::sum, over, mask, u8),
                                    reduce(x, Reduction::mean, over, mask, s16)};
            for (const Reduction reduction : reductions) {
                terms.push_back(reduce(x, reduction, over, mask));
            }
            EXPECT_TRUE(agree(terms));
        }
    }
}

TEST_P(Reductions, OfTwoMillionByTwoEitherWay) {
    constexpr std::int64_t length = 2'000'000;
    for (const bool tall : {true, false}) {
        const Image x = random_image(u8, tall ? Shape{length, 2} : Shape{2, length});
        const Expr short_way = px::reduce(x, Reduction::max, tall ? Over::width : Over::height);
        const Expr long_way = px::reduce(x, Reduction::sum, tall ? Over::height : Over::width);
        const Image maxima = eval(stream, short_way).to(Stream::cpu());
        const Image host = x.to(Stream::cpu());
        const auto as_tall = [&](const Image& image) {
            return View<const std::uint8_t>(tall ? image.view() : image.view().transpose());
        };
        const auto pixel = as_tall(host);
        const auto largest = as_tall(maxima);
        std::array<std::int64_t, 2> sums{};
        std::int64_t wrong = 0;
        for (std::int64_t i = 0; i < length; ++i) {
            sums = {sums[0] + pixel(i, 0), sums[1] + pixel(i, 1)};
            wrong += largest(i, 0) != std::max(pixel(i, 0), pixel(i, 1)) ? 1 : 0;
        }
        EXPECT_EQ(wrong, 0);
        EXPECT_TRUE(give({long_way}, {sums[0], sums[1]}));
    }
}

TEST_P(Reductions, LongSumsOfBrightPixelsDoNotOverflow) {
    const Image x = filled(u16, {2, 70'000}, 65535);
    const std::vector<Sample> want(2, 65535.0 * 70'000);
    EXPECT_TRUE(give({px::reduce(x, Reduction::sum, Over::width)}, want));
    EXPECT_TRUE(give({px::reduce(eval(stream, px::transpose(x)), Reduction::sum, Over::height)}, want));
}

TEST_P(Histograms, TheLastBinIncludesItsTopEdgeAndTheRestIsLeftOut) {
    const Expr x = row(f32, {-0.001, -0.0, 0, 0.999, 1, 2.5, 3.999, 4, 4.001, nan, inf, -inf}).expr();
    EXPECT_TRUE(give({px::histogram(x, 4, {0, 4})}, {3, 1, 1, 2}));
    EXPECT_TRUE(give({px::histogram(row(s8, {-128, -2, -1, 0, 1, 2, 3, 127}).expr(), 2, {-2, 2})}, {2, 3}));
    for (const DType type : {u8, u16, s16, u32, s32, s64, f16, bf16, f32, f64}) {
        const Expr white = row(type, {0, 128, 255, 255}).expr();
        EXPECT_TRUE(give({px::histogram(white, 3, {0, 255})}, {1, 1, 2})) << name_of(type);
        EXPECT_TRUE(give({px::histogram(white, 2, {0, 128})}, {1, 1})) << name_of(type);
    }
    EXPECT_TRUE(give({px::histogram(row(boolean, {0, 1, 1}).expr(), 1, {0, 1})}, {3}));
}

TEST_P(Histograms, SamplesThatWereClampedToTheRangeAreAllCounted) {
    for (const DType type : {f16, bf16, f32, f64}) {
        for (const Interval range : {Interval{0.7, 1.1}, {0.1, 0.3}, {-0.3, 0.1}}) {
            const Expr ends = row(type, {range.low, range.high, range.high}).expr();
            EXPECT_TRUE(give({px::histogram(ends, 2, range)}, {1, 2})) << name_of(type) << " from " << range.low;
        }
    }
}

TEST_P(Histograms, SamplesOnAndBesideAnEdgeFallAsInNumPy) {
    for (const DType type : {f32, f64}) {
        for (const auto& [bins, range] :
             {std::pair{10, Interval{0, 1}}, {997, {-0.3, 77.7}}, {65536, {1e6, 1e6 + 7}}}) {
            std::vector<Number> values;
            for (int i = 0; i <= bins; i += 1 + bins / 5000) {
                const double edge = range.low + i * ((range.high - range.low) / bins);
                const auto single = static_cast<float>(edge);
                values.insert(values.end(), {edge, std::nextafter(edge, -inf), std::nextafter(edge, inf),
                                             std::nextafter(single, -1e30F), std::nextafter(single, 1e30F)});
            }
            EXPECT_TRUE(agree({histogram(row(type, values), bins, range)}));
        }
    }
}

TEST_P(Histograms, CountNoiseIntoAnyNumberOfBins) {
    const Term bytes = noise(u8, {300, 401, 3});
    for (const int bins : {1, 10, 256, 300}) {
        EXPECT_TRUE(agree({histogram(bytes, bins, {0, 256})}));
    }
    const Term words = noise(u16, {300, 401, 1, 2});
    for (const int bins : {257, 4096, 12'289, 50'000, 65536}) {
        EXPECT_TRUE(agree({histogram(words, bins, {0, 65536})}));
    }
    EXPECT_TRUE(agree({histogram(noise(s16, {30, 41, 16}), 65536, {-32768, 32768})}));
}

TEST_P(Histograms, CountEveryPixelOfAFlatImage) {
    for (const auto& [type, bins] : {std::pair{u8, 256}, {u16, 4096}, {u16, 65536}, {f32, 256}}) {
        std::vector<Sample> want(bins, 0);
        want[201] = 2160 * 3840;
        EXPECT_TRUE(give({px::histogram(filled(type, {2160, 3840}, 201), bins, {0, 1.0 * bins})}, want));
    }
}

TEST_P(Histograms, ReplaceWhatTheOutputHeldInAnyDType) {
    for (const Shape shape : {Shape{40, 50}, Shape{0, 50}}) {
        const Term counts = histogram(noise(u8, shape), 4, {0, 256});
        EXPECT_TRUE(agree({counts, counts, counts}, {{s64}, {u8}, {f32, {Layout::sparse}}}));
    }
}

/// `x * scale + shift` where the mask selects, with one scale and shift for each image.
Array rescaled(const Term& x, const Term& mask, DType dtype,
               const std::function<std::pair<Number, Number>(std::int64_t)>& line) {
    const Number precision = reference::float_for({&x.want()}, Role::image) == f32 ? 5e-7 : 1e-11;
    const Array values = make_array(f64, x.want().shape, [&](Index at) {
        const auto [scale, shift] = line(at.item);
        const Number scaled = x.want()[at].low * scale;
        return mask.want()[at].low == 0
                   ? Sample(0)
                   : Sample::near(scaled + shift, precision * (std::abs(scaled) + std::abs(shift)));
    });
    return reference::cast(values, dtype);
}

TEST_P(Normalizing, ScalesEachImageToItsNorm) {
    for (const auto& [type, kind] : {std::pair{u8, Norm::l1}, {s16, Norm::inf}, {f32, Norm::l2}, {f64, Norm::l1}}) {
        const Term x = noise(type, {31, 77, 3, 2});
        const Term mask = noise(u8, {31, 77}, Values::few);
        const Array size = norm(x, kind, mask).want();
        const auto line = [&](std::int64_t item) { return std::pair{100 / size.samples[item].low, 0.0L}; };
        const Expr result = normalize(x.expr(), kind, 100, {.mask = mask.expr()});
        EXPECT_TRUE(agree({Term(result, rescaled(x, mask, type == f64 ? f64 : f32, line), x.text())}));
    }
}

TEST_P(Normalizing, MapsEachImageOntoARange) {
    for (const auto& [type, to] : {std::pair{u8, f32}, {u16, u8}, {f32, u16}, {s32, f64}}) {
        const Term x = noise(type, {31, 77, 3, 2});
        const Term mask = noise(u8, {31, 77}, Values::few);
        const Array low = statistic(Stat::min, x, mask).want();
        const Array high = statistic(Stat::max, x, mask).want();
        const auto line = [&](std::int64_t item) {
            const auto at = [&](const Array& values, int channel) { return values[{0, 0, channel, item}].low; };
            const Number least = std::min({at(low, 0), at(low, 1), at(low, 2)});
            const Number scale = 240 / (std::max({at(high, 0), at(high, 1), at(high, 2)}) - least);
            return std::pair{scale, 10 - least * scale};
        };
        const Expr result = normalize(x.expr(), {10, 250}, {.mask = mask.expr(), .dtype = to});
        EXPECT_TRUE(agree({Term(result, rescaled(x, mask, to, line), x.text())}));
    }
}

TEST_P(Normalizing, TheEndsOfTheRangeAreExact) {
    for (const DType type : {u8, s32, f32, f64}) {
        const Expr x = noise(type, {1, 9, 1, 500}).expr();
        const DType real = type == u8 ? f32 : type == s32 ? f64 : type;
        for (const Interval range : {Interval{0, 1}, {0.1, 0.7}, {-1e6, 0.3}}) {
            std::vector<Sample> want(500, round_to(real, range.low));
            want.resize(1000, round_to(real, range.high));
            EXPECT_TRUE(give(all_of(min_max(normalize(x, range))), want));
        }
    }
}

TEST_P(Normalizing, TakesTheLargestAndTheSmallestFloats) {
    for (const double size : {0x1p127, 0x1p-149}) {
        const Expr x = row(f32, {-size, size, 0, size, size}).expr();
        EXPECT_TRUE(give({normalize(x, {0, 1})}, {0, 1, 0.5, 1, 1}));
        EXPECT_TRUE(give({normalize(x, Norm::l1, 64)}, {-16, 16, 0, 16, 16}));
    }
}

TEST_P(Normalizing, AConstantImageGivesTheLowEndAndABlackOneStaysBlack) {
    EXPECT_TRUE(give({normalize(row(f32, {7, 7}).expr(), {2, 5})}, {2, 2}));
    for (const Norm kind : {Norm::inf, Norm::l1, Norm::l2}) {
        EXPECT_TRUE(give({normalize(row(f32, {0, 0}).expr(), kind)}, {0, 0}));
    }
}

TEST_P(Normalizing, WhatTheMaskExcludesBecomesZero) {
    const Expr x = row(f32, {nan, 1, 3, inf}).expr();
    EXPECT_TRUE(give({normalize(x, {2, 5}, {.mask = isfinite(x)}), normalize(x, Norm::l1, 8, {.mask = isfinite(x)})},
                     {0, 2, 5, 0, 0, 2, 6, 0}));
    EXPECT_TRUE(give({normalize(x, {2, 5}, {.mask = x < 0})}, {0, 0, 0, 0}));
    EXPECT_TRUE(give({normalize(x, {2, 5})}, {nan, nan, nan, nan}));
}

}  // namespace
}  // namespace pixfuse::test
