#include "cpu/targets.hpp"
#include "support/contract.hpp"
#include "support/reference/windows.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

PIXFUSE_CONTRACT(SsimOfEachDType, on_every_target(dtype_parts()));
PIXFUSE_CONTRACT(Ssim, on_every_target());

struct Pair {
    Array a, b;
};

/// A ramp from 0 to `range`, and the same a little dimmer, each with a faint noise: where variances cancel most.
Pair similar_pictures(Random& random, DType dtype, Shape shape, Number range) {
    const auto picture = [&](Number gain) {
        return make_array(dtype, shape, [&](Index at) {
            const Number level = static_cast<Number>(at.x + at.y) / (shape.width + shape.height);
            return round_to(dtype, range * (gain * level + random.between(0, 1000) * 4e-5));
        });
    };
    return {picture(0.96), picture(0.9)};
}

/// The mean of what is not NaN, in each image and channel or over the channels.
Array mean_of(const Array& map, bool per_channel) {
    return make_array(f64, {1, 1, per_channel ? map.shape.channels : 1, map.shape.batch}, [&](Index of) {
        Number total = 0;
        Number count = 0;
        for_each_index(map.shape, [&](Index at) {
            if (at.item == of.item && (!per_channel || at.channel == of.channel) && !std::isnan(map[at].low)) {
                total += map[at].low;
                ++count;
            }
        });
        return Sample::near(total / count, 5e-6);
    });
}

Array loosened(Array map, DType dtype, bool per_channel) {
    const int pooled = per_channel ? 1 : map.shape.channels;
    return make_array(dtype, {map.shape.height, map.shape.width, map.shape.channels / pooled, map.shape.batch},
                      [&](Index at) {
                          Number total = 0;
                          for (int channel = 0; channel < pooled; ++channel) {
                              total += map[{at.y, at.x, at.channel + channel, at.item}].low;
                          }
                          return Sample::near(total / pooled, dtype == f32 ? 2e-4 : 1e-11);
                      });
}

/// The number and the map.
std::vector<Term> similarity(const Term& a, const Term& b, const Term& mask, SsimOptions options, DType dtype = f32) {
    options.mask = mask.expr();
    const Array map =
        reference::ssim_map(a.want(), b.want(), mask.want_or_null(), options.data_range.value_or(255), options.like);
    return {{ssim(a.expr(), b.expr(), options), mean_of(map, options.per_channel), "ssim"},
            {ssim_map(a.expr(), b.expr(), options), loosened(map, dtype, options.per_channel), "ssim_map"}};
}

TEST_P(SsimOfEachDType, AgreesWithItsDefinition) {
    const auto range = static_cast<double>(is_float(dtype()) ? 1 : std::min<Number>(highest(dtype()), 1e9));
    const auto [a, b] = similar_pictures(random, dtype(), {33, 77}, range);
    const bool wide = dtype() == f64 || (!is_float(dtype()) && size_of(dtype()) > 2);
    const SsimOptions options{.data_range = range, .like = part() % 3 == 2 ? SsimLike::skimage : SsimLike::wang};
    EXPECT_TRUE(agree(similarity(input(stream, a), input(stream, b), {}, options, wide ? f64 : f32)));
}

/// `x + offset`, which must be exact in the dtype.
Array raised(const Array& x, DType dtype, Number offset) {
    return make_array(dtype, x.shape, [&](Index at) { return x[at].low + offset; });
}

TEST_P(Ssim, DoesNotCancelAtAnyOffset) {
    const auto [a, b] = similar_pictures(random, u8, {24, 40}, 31);
    const std::initializer_list<std::pair<DType, Number>> offsets{
        {u8, 220},  {s8, -128},   {bf16, 220}, {f16, 2000}, {u16, 30000}, {u16, 65500}, {s16, -32768},
        {f32, 3e4}, {f32, -16e6}, {u32, 4e9},  {s32, -2e9}, {s64, 1e12},  {f64, 1e12}};
    for (const auto& [dtype, offset] : offsets) {
        for (const SsimLike like : {SsimLike::wang, SsimLike::skimage}) {
            const SsimOptions options{.data_range = 31, .like = like};
            const bool wide = dtype == f64 || (!is_float(dtype) && size_of(dtype) > 2);
            EXPECT_TRUE(agree(similarity(input(stream, raised(a, dtype, offset)),
                                         input(stream, raised(b, dtype, offset)), {}, options, wide ? f64 : f32)))
                << name_of(dtype) << " plus " << offset;
        }
    }
}

TEST_P(Ssim, AHugeOutlierSpoilsOnlyItsOwnWindows) {
    auto [a, b] = similar_pictures(random, f32, {11, 30}, 1);
    const Expr clean = ssim_map(input(stream, a).expr(), input(stream, b).expr(), {.data_range = 1});
    a[{0, 0}] = -3e38;
    const Expr spoiled = ssim_map(input(stream, a).expr(), input(stream, b).expr(), {.data_range = 1});
    EXPECT_LT(eval(stream, norm(crop(clean - spoiled, {1, 0, 19, 1}), Norm::inf)).value(), 1e-6);
}

TEST_P(Ssim, FlatBytesOfDifferentBrightnessHaveNoVariance) {
    const auto flat = [&](int step, int first) {
        return input(stream, make_array(u8, {11, 11, 1, 128}, [&](Index at) { return first + step * at.item; }));
    };
    for (const SsimLike like : {SsimLike::wang, SsimLike::skimage}) {
        EXPECT_TRUE(agree(similarity(flat(0, 255), flat(1, 20), {}, {.like = like})));
    }
}

TEST_P(Ssim, InAComparisonLeavesOutWhatIsNotFiniteInBoth) {
    const auto picture = [&](Number level) {
        Array x = make_array(f32, {30, 40, 2}, [&](Index at) { return at.x < 15 || at.y % 7 == 0 ? nan : level; });
        x[{20, 20, 1}] = -inf;
        return input(stream, x).expr();
    };
    const auto score = [](const Expr& a, const Expr& b) { return compare(a, b, {.data_range = 1, .ssim = true}).ssim; };
    // Of each row's 30 windows, the first 5 hold nothing to compare.
    const Number flat = (2 * 0.5 * 0.25 + 1e-4) / (0.5 * 0.5 + 0.25 * 0.25 + 1e-4);
    EXPECT_TRUE(give({score(picture(0.5), picture(0.5)), score(picture(0.5), picture(0.25)),
                      score(picture(0.5), filled(f32, {30, 40, 2}, 0.5))},
                     {1, Sample::near((5 + 25 * flat) / 30, 1e-10), nan}));
}

TEST_P(Ssim, SpansSeveralTiles) {
    const auto [a, b] = similar_pictures(random, u8, {111, 541}, 255);
    EXPECT_TRUE(agree(similarity(input(stream, a), input(stream, b), {}, {.like = SsimLike::skimage})));
    EXPECT_TRUE(agree(similarity(noise(u8, {11, 530}), noise(u8, {11, 530}), {}, {})));
}

TEST_P(Ssim, CountsOnlyTheWindowsInsideTheMask) {
    auto [a, b] = similar_pictures(random, f32, {40, 45, 3}, 1);
    Array mask = array_of(u8, {40, 45, 1, 2}, {7});
    for (const Index hole : {Index{0, 0}, Index{20, 22}, Index{20, 22, 0, 1}, Index{39, 9, 0, 1}}) {
        mask[hole] = 0;
    }
    a[{20, 22, 1}] = nan;
    for (const bool per_channel : {false, true}) {
        const SsimOptions options{.data_range = 1, .per_channel = per_channel};
        EXPECT_TRUE(agree(similarity(input(stream, a), input(stream, b), input(stream, mask), options)));
    }
}

TEST_P(Ssim, IsOneForEqualImagesAndNaNWithNoWindowOrWithANaN) {
    const Expr x = noise(u8, {12, 13}).expr();
    EXPECT_TRUE(give({ssim(x, x)}, {1}));
    EXPECT_TRUE(give({ssim(x, x, {given(u8, {12, 13}, {1, 1, 1, 0}).expr()})}, {nan}));
    Array spoiled = array_of(f32, {11, 12}, {0.5});
    spoiled[{0, 0}] = nan;
    const Expr y = input(stream, spoiled).expr();
    EXPECT_TRUE(give({ssim(y, y, {.data_range = 1}), ssim_map(y, y, {.data_range = 1})}, {nan, nan, 1}));
}

TEST_P(Ssim, RepeatsBitForBitAtAnyThreadCountAndItsMapOnAnyDevice) {
    const Image a = random_image(u8, {300, 700});
    const Image b = random_image(u8, {300, 700});
    const double first = eval(stream, ssim(a, b)).value();
    set_num_threads(1);
    EXPECT_EQ(eval(stream, ssim(a, b)).value(), first);
    const Stream cpu = Stream::cpu();
    const auto maps = [](const Image& x, const Image& y) { return all_of(ssim_map(x, y), local_mean_std(x, 9)); };
    const std::vector<Image> here = eval_all(stream, maps(a, b));
    cpu::select_target(cpu::targets().back());
    const std::vector<Image> there = eval_all(cpu, maps(a.to(cpu), b.to(cpu)));
    for (std::size_t i = 0; i < here.size(); ++i) {
        EXPECT_TRUE(no_faults(differences(read_back(here[i]), read_back(there[i]))));
    }
}

TEST_P(Ssim, JoinsAComparisonWhereItIsAskedForAndCanBeKnown) {
    const Expr a = noise(u8, {20, 30}).expr();
    const Expr b = noise(u8, {20, 30}).expr();
    const Expr mask = px::where(px::Expr(a) > 300, 0, 1);
    const double wanted = eval(stream, ssim(a, b)).value();
    EXPECT_TRUE(give({compare(a, b, {.mask = mask, .ssim = true}).ssim}, {Sample::near(wanted, 1e-12)}));
    const Expr deep = noise(u16, {20, 30}).expr();
    const Expr low = noise(u8, {10, 30}).expr();
    EXPECT_TRUE(
        give({compare(a, b).ssim, compare(deep, deep, {.ssim = true}).ssim, compare(low, low, {.ssim = true}).ssim},
             {nan, nan, nan}));
}

TEST_P(Ssim, RefusesWhatItCannotKnow) {
    const Expr x = noise(u8, {10, 30}).expr();
    const Expr deep = noise(u16, {10, 30}).expr();
    EXPECT_REFUSED(ssim(x, x), "ssim", "11 x 11", "10 high");
    EXPECT_REFUSED(ssim_map(px::transpose(x), px::transpose(x)), "ssim_map", "10 wide");
    EXPECT_REFUSED(ssim(x, deep, {.like = SsimLike::skimage}), "ssim", "data_range", "u16");
    EXPECT_REFUSED(ssim(x, x, {.data_range = 0}), "ssim", "data_range");
    EXPECT_REFUSED(ssim(x, noise(u8, {10, 30, 3}).expr()), "ssim", "channels");
    EXPECT_REFUSED(ssim(x, noise(u8, {11, 30}).expr()), "ssim", "shapes");
    EXPECT_REFUSED(ssim(x, x, {noise(u8, {11, 30}).expr()}), "ssim", "mask");
}

}  // namespace
}  // namespace pixfuse::test
