#include <numeric>

#include "support/contract.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

PIXFUSE_CONTRACT(EachDType, on_every_target(dtype_parts()));
PIXFUSE_CONTRACT(EachLayout, on_every_target(layout_parts()));
PIXFUSE_CONTRACT(Pointwise, on_every_target());
PIXFUSE_CONTRACT(ResultDTypes, on_every_device());

std::vector<Term> each(std::initializer_list<Op> ops, const std::vector<Term>& operands) {
    std::vector<Term> results;
    for (const Op op : ops) {
        results.push_back(apply(op, operands));
    }
    return results;
}

TEST_P(EachDType, UnaryOperations) {
    const Term x = noise(dtype(), {7, 611}, Values::awkward);
    EXPECT_TRUE(agree(each({Op::negate, Op::abs, Op::sqr, Op::sqrt, Op::exp, Op::log, Op::isfinite}, {x})));
}

TEST_P(EachDType, BinaryOperations) {
    for (const Values values : {Values::awkward, Values::few}) {
        const std::vector operands{noise(dtype(), {7, 611}, values), noise(dtype(), {7, 611}, values)};
        EXPECT_TRUE(agree(
            each({Op::add, Op::subtract, Op::multiply, Op::divide, Op::absdiff, Op::minimum, Op::maximum, Op::pow},
                 operands)));
        EXPECT_TRUE(agree(
            each({Op::equal, Op::not_equal, Op::less, Op::less_equal, Op::greater, Op::greater_equal}, operands)));
    }
}

TEST_P(EachDType, TernaryAndBitOperations) {
    const Term a = noise(dtype(), {7, 611}, Values::awkward);
    const Term b = noise(dtype(), {7, 611}, Values::awkward);
    std::vector<Term> results =
        each({Op::fma, Op::clamp, Op::where}, {a, b, noise(dtype(), {7, 611}, Values::awkward)});
    if (!is_float(dtype())) {
        results.insert(
            results.end(),
            {apply(Op::bit_and, {a, b}), apply(Op::bit_or, {a, b}), apply(Op::bit_xor, {a, b}), apply(Op::bit_not, {a}),
             apply(Op::shift_left, {a, 5}), apply(Op::shift_right, {a, 3}), apply(Op::shift_right, {a, 62})});
    }
    EXPECT_TRUE(agree(results));
}

TEST_P(EachDType, StoresRoundAndSaturateIntoEveryDType) {
    const Term x = noise(dtype(), {9, 1013}, Values::awkward);
    std::vector<Destination> destinations;
    destinations.reserve(arithmetic_dtypes.size());
    for (const DType to : arithmetic_dtypes) {
        destinations.push_back({to});
    }
    if (dtype() == boolean) {
        destinations.front().dtype = u8;  // A copy of a bool may keep its byte.
    }
    EXPECT_TRUE(agree(std::vector(destinations.size(), x), destinations));
}

TEST_P(EachDType, ComparesExactlyWithEveryOtherDType) {
    const Term x = noise(dtype(), {3, 333}, Values::awkward);
    std::vector<Term> results;
    results.reserve(arithmetic_dtypes.size());
    for (const DType other : arithmetic_dtypes) {
        results.push_back(x > noise(other, {3, 333}, Values::awkward));
    }
    EXPECT_TRUE(agree(results));
}

TEST_P(EachLayout, LoadsAndStoresAtEveryOffsetAndWidth) {
    for (const auto& [type, channels] : {std::pair{u8, 1}, {u8, 3}, {s16, 2}, {f32, 4}}) {
        for (int width = 1; width <= 70; ++width) {
            const Shape shape{3, width, channels};
            const Term a = noise(type, shape, Values::any, {layout(), width % 17});
            const Term b = noise(type, shape, Values::any, {Layout::packed, width % 5});
            ASSERT_TRUE(agree({a - b}, {{type, {layout(), width / 2 % 17}}}));
        }
    }
}

TEST_P(EachLayout, ConvertsToAndFromPackedPixels) {
    for (const auto& [type, channels] : {std::pair{u8, 3}, {f16, 4}, {f64, 7}}) {
        for (const Shape shape : {Shape{37, 131, channels, 2}, Shape{64, 128, channels, 2}}) {
            EXPECT_TRUE(agree({noise(type, shape, Values::any, {layout()})}, {{f32}}));
            EXPECT_TRUE(agree({noise(f32, shape)}, {{type, {layout()}}}));
        }
    }
}

TEST_P(Pointwise, TakesOneToSixteenChannels) {
    for (int channels = 1; channels <= max_channels; ++channels) {
        const Shape shape{5, 203, channels};
        EXPECT_TRUE(agree({noise(u8, shape) * noise(u8, {5, 203})}, {{u16, {Layout::pitched, 1}}}));
    }
}

TEST_P(Pointwise, BatchesAndChannelsOfOneRepeat) {
    EXPECT_TRUE(agree({noise(u8, {6, 45, 3, 1}) - noise(s16, {6, 45, 1, 4})}));
    EXPECT_TRUE(agree({noise(f32, {6, 45, 3, 0}) + noise(f32, {6, 45, 3, 1})}));
}

TEST_P(Pointwise, TakesMoreImagesThanAGridHasLayers) {
    const Term x = noise(u8, {1, 3, 1, 70'001}, Values::any, {Layout::pitched});
    EXPECT_TRUE(agree({x + 1, statistic(Stat::sum, x)}));
}

TEST_P(Pointwise, StridesOfZeroRepeatAValue) {
    const Memory memory = Memory::input(stream, array_of(s16, {2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8}));
    const auto repeating = [&](std::int64_t Strides::* axis) {
        AnyView view = memory.view();
        view.strides.*axis = 0;
        return Expr(view) + 0;
    };
    EXPECT_TRUE(give({repeating(&Strides::row)}, {1, 2, 3, 4, 1, 2, 3, 4}));
    EXPECT_TRUE(give({repeating(&Strides::pixel)}, {1, 2, 1, 2, 5, 6, 5, 6}));
    EXPECT_TRUE(give({repeating(&Strides::channel)}, {1, 1, 3, 3, 5, 5, 7, 7}));
}

TEST_P(Pointwise, EveryEightAndSixteenBitValueGoesThroughCostlyFunctions) {
    std::vector<Number> all(65536);
    std::iota(all.begin(), all.end(), 0);
    const Term bytes = given(u8, {67, 256}, {all.begin(), all.begin() + 256});
    const Term gamma = apply(Op::pow, {bytes / 255, 2.2}) * 255;
    EXPECT_TRUE(agree({apply(Op::sqrt, {bytes}), apply(Op::log, {bytes}), gamma, apply(Op::exp, {bytes / 50.0})},
                      {{u8}, {f32}, {u8}, {u16}}));
    const Term words = given(u16, {256, 256}, all);
    EXPECT_TRUE(agree({apply(Op::sqrt, {words}), apply(Op::log, {words}), words / 257}, {{u8}, {f32}, {u8}}));
}

TEST_P(Pointwise, EveryHalfWidensExactlyAndComesBack) {
    for (const DType half : {f16, bf16}) {
        const Term x = input(stream, make_array(half, {256, 256}, [&](Index at) {
                                 const auto bits = static_cast<std::uint16_t>(at.y * 256 + at.x);
                                 return decode(half, reinterpret_cast<const std::byte*>(&bits));
                             }));
        EXPECT_TRUE(agree({x, x * 1.0, x * 0.5, x * 1.5}, {{f32}, {half}, {half}, {half}}));
    }
}

TEST_P(Pointwise, ExpLogAndPowStayWithinFourUlpOverTheirWholeRange) {
    for (const auto& [type, reach] : {std::pair{f32, 104.0}, {f64, 745.0}}) {
        const auto spread = [&, type = type](const std::function<double(double)>& shape) {
            const auto next = [&](Index) { return round_to(type, shape(std::ldexp(random.bits(), -63) - 1)); };
            return input(stream, make_array(type, {20, 1000}, next));
        };
        const Term wide = spread([reach = reach](double t) { return t * reach; });
        const Term positive = spread([reach = reach](double t) { return std::exp(t * reach); });
        const Term near_one = spread([](double t) { return 1 + t / 8; });
        const Term small = spread([](double t) { return t; });
        EXPECT_TRUE(agree({apply(Op::exp, {wide}), apply(Op::log, {positive}), apply(Op::log, {near_one}),
                           apply(Op::pow, {positive, small}), apply(Op::pow, {near_one, wide * 8.0})}));
    }
}

TEST_P(Pointwise, SpecialValuesFollowC) {
    for (const DType type : {f32, f64}) {
        const Expr x = row(type, {0, -1, inf, -inf, nan, 1}).expr();
        EXPECT_TRUE(give({log(x)}, {-inf, nan, inf, nan, nan, 0}));
        EXPECT_TRUE(give({exp(x)}, {1, Sample(0.3678, 0.3679), inf, 0, nan, Sample(2.7182, 2.7183)}));
        EXPECT_TRUE(give({sqrt(x), 1 / -x}, {0, nan, inf, nan, nan, 1, -inf, 1, 0, 0, nan, -1}));
        const Expr base = row(type, {-16, 0, 1, nan, -1, -0.0, -inf, 0.5, -2, 0}).expr();
        const Expr exponent = row(type, {0.25, 0, nan, 0, inf, -3, 0.5, -inf, 3, -0.5}).expr();
        EXPECT_TRUE(give({pow(base, exponent)}, {nan, 1, 1, 1, 1, -inf, inf, inf, Sample::near(-8, 4e-6), inf}));
        EXPECT_TRUE(give({pow(row(type, {-16, -inf, 0}).expr(), 0.25)}, {nan, inf, 0}));
    }
}

TEST_P(Pointwise, MultiplyAndAddRoundTwiceAndFmaOnce) {
    const Expr x = row(f32, {1 + 0x1p-12}).expr();
    const Expr minus_one = row(f32, {-1}).expr();
    EXPECT_TRUE(give({x * x + minus_one, fma(x, x, minus_one)}, {0x1p-11, 0x1p-11 + 0x1p-24}));
}

TEST_P(Pointwise, CastsRoundHalfToEvenAndSaturate) {
    const Expr x = row(f32, {0.5, 1.5, 2.5, -0.5, 254.5, 255.5, -1, 1e30, -inf, nan}).expr();
    EXPECT_TRUE(give({cast(x, u8)}, {0, 2, 2, 0, 254, 255, 0, 255, 0, 0}));
    EXPECT_TRUE(
        give({cast(row(f64, {0x1p63, -0x1p63, inf, nan}).expr(), s64)}, {highest(s64), lowest(s64), highest(s64), 0}));
}

TEST_P(Pointwise, IntegersSaturateWhereOthersWrap) {
    EXPECT_TRUE(give({cast(abs(row(s16, {-32768, 9, -4}).expr()), s16)}, {32767, 9, 4}));
    EXPECT_TRUE(give({cast(sqr(row(u16, {255, 256, 50000}).expr()), u16)}, {65025, 65535, 65535}));
}

TEST_P(Pointwise, WholePowersKeepTheirSign) {
    for (const DType type : {f32, s16}) {
        EXPECT_TRUE(give({pow(row(type, {-3, -1, 0, 4}).expr(), 5)}, {-243, -1, 0, 1024}));
    }
    EXPECT_TRUE(give({pow(row(u8, {255}).expr(), 7)}, {70110209207109375.0L}));
}

TEST_P(Pointwise, WhereHidesTheOtherOperandEvenIfNaN) {
    const Expr x = row(f32, {nan, 2, inf}).expr();
    EXPECT_TRUE(give({where(isfinite(x), x, -1), where(x, 1, 0)}, {-1, 2, -1, 1, 1, 1}));
}

TEST_P(Pointwise, ANumberFillsAnOutput) {
    for (const DType type : {u8, f16, s64}) {
        Memory out = Memory::output(stream, type, {5, 77, 3, 2}, {Layout::pitched, 1});
        eval_into(stream, out.view(), 300.5);
        EXPECT_TRUE(no_faults(out.check(array_of(type, out.view().shape, {300.5}))));
    }
}

TEST_P(Pointwise, NumbersAreArgumentsOfACachedPlan) {
    const Term x = noise(u8, {40, 300});
    for (const int number : {128, 200, 255, 3, -3, 70'000}) {
        EXPECT_TRUE(agree({x * number + number, apply(Op::sqrt, {x + number * 0.5})}));
    }
    for (const int count : {2, 3}) {
        EXPECT_TRUE(agree({apply(Op::shift_right, {x, count}), apply(Op::pow, {x, count})}));
    }
}

TEST_P(Pointwise, APlanForOneImageTwiceDoesNotServeTwoImages) {
    const Term a = noise(s16, {4, 50});
    const Term b = noise(s16, {4, 50});
    // NOLINTNEXTLINE(misc-redundant-expression)
    for (const Term& term : {a - a + b, a - b + a, a - b + b, b - a + a}) {
        EXPECT_TRUE(agree({term}));
    }
}

TEST_P(Pointwise, ResultsOfSeveralSizesEvaluateTogether) {
    const Term a = noise(u8, {4, 50, 3});
    const Term b = noise(f32, {31, 7, 1, 2});
    EXPECT_TRUE(agree({a + 1, b * 2, statistic(Stat::sum, b), a, a + 1, statistic(Stat::max, a)}));
}

using Typed = std::vector<std::pair<Expr, DType>>;

void expect_dtypes(const Typed& table) {
    for (std::size_t i = 0; i < table.size(); ++i) {
        EXPECT_EQ(name_of(table[i].first.dtype()), name_of(table[i].second)) << "entry " << i;
    }
}

TEST_P(ResultDTypes, IntegersTakeTheNarrowestThatHoldsThem) {
    const auto of = [&](DType type) { return row(type, {1}).expr(); };
    expect_dtypes({{of(u8) + of(u8), u16},
                   {of(u8) - of(u8), s16},
                   {of(u8) * of(u8), u16},
                   {of(u8) * of(s8), s16},
                   {absdiff(of(u8), of(u8)), u8},
                   {abs(of(u8) - of(u8)), u8},
                   {abs(of(s16)), u16},
                   {-of(u8), s16},
                   {-of(s8), s16},
                   {sqr(of(s8)), u16},
                   {sqr(of(u16)), u32},
                   {of(u16) - of(u16), s32},
                   {of(u32) + of(u32), s64},
                   {of(s32) * of(s32), s64},
                   {of(u32) * of(u32), f64},
                   {of(s64) + 1, f64},
                   {of(boolean) + of(boolean), u8},
                   {minimum(of(u16), of(u8)), u8},
                   {maximum(of(s16), of(u8)), u16},
                   {where(of(f64), of(u8), of(s8)), s16},
                   {of(s32) & of(u8), u8},
                   {~of(u16), u16},
                   {px::merge({of(u8), of(s8)}), s16},
                   {cast(of(u8), s32) + of(u8), u16}});
}

TEST_P(ResultDTypes, LiteralsCountBySignAndBitLengthAndShiftsAndPowersExactly) {
    const Expr x = row(u8, {1}).expr();
    expect_dtypes({{x + 0, u8},
                   {x + 1, u16},
                   {x * 1, u8},
                   {x * 255, u16},
                   {x * 256, u32},
                   {x * -1, s16},
                   {x * -128, s16},
                   {x * -129, s32},
                   {(x >> 1) + 100, u8},
                   {(x >> 1) - 100, s8},
                   {x << 8, u16},
                   {x << 9, u32},
                   {x << 55, s64},
                   {x << 56, f64},
                   {pow(x, 2), u16},
                   {pow(x, 4), u32},
                   {pow(x, 5), s64}});
}

TEST_P(ResultDTypes, FloatsAreSingleUnlessAnImageNeedsDouble) {
    const auto of = [&](DType type) { return row(type, {1}).expr(); };
    expect_dtypes({{of(u8) / of(u8), f32},
                   {of(u16) * 0.5, f32},
                   {of(s32) * 0.5, f64},
                   {sqrt(of(u16) << 8), f32},
                   {sqrt(of(u16) << 9), f64},
                   {of(f16) + of(f16), f32},
                   {of(bf16) * 2, f32},
                   {of(f32) + of(u32), f64},
                   {of(f32) + of(f64), f64},
                   {of(f32) + 3'000'000'000, f32},
                   {pow(of(u8), 0.5), f32},
                   {exp(of(s8)), f32},
                   {of(f64) < 1, boolean},
                   {isfinite(of(u8)), boolean},
                   {(of(u8) > 1) & (of(f32) > 1), boolean},
                   {~(of(u8) > 1), boolean},
                   {flip(of(f16), Flip::both), f16},
                   {transpose(of(u64)), u64}});
}

TEST_P(ResultDTypes, StatisticsAreWeakBesidePixelsAndDoubleAlone) {
    const Expr x = row(u8, {1}).expr();
    const auto [mean, deviation] = mean_std(x);
    expect_dtypes({{x - mean, f32},
                   {(x - mean) / deviation, f32},
                   {mean / deviation, f64},
                   {sqrt(mean) * 2, f64},
                   {sum(x), f64},
                   {min_max(x).max, f64},
                   {count_nonzero(x), s64},
                   {min_max_loc(x).max_loc.x, s64},
                   {histogram(x, 4, {0, 4}), s64},
                   {integral(x), s64},
                   {integral(x * 0.5), f64},
                   {normalize(x, Norm::l1), f32},
                   {compare(x, x).passed, boolean}});
    EXPECT_TRUE((mean / deviation).is_statistic());
    EXPECT_FALSE((x - mean).is_statistic());
    EXPECT_EQ(mean.device(), stream.device());
    EXPECT_EQ(Expr(1).device(), std::nullopt);
}

}  // namespace
}  // namespace pixfuse::test
