// Each of the CPU's shorter ways gives the bits that the same work gives when it is cut up so as not to take it.

#include <algorithm>
#include <cstring>
#include <random>

#include "cpu/each_target.hpp"
#include "pixfuse/pixfuse.hpp"

namespace pixfuse::cpu {
namespace {

using std::int64_t;

Image on_cpu(const Expr& x) { return eval(Stream::cpu(), x); }

/// Floats have fractions, both signs and negative zeros.
Image noise(Shape shape, DType dtype = DType::u8) {
    std::vector<std::uint8_t> bytes(shape.samples());
    std::ranges::generate(bytes, std::mt19937(shape.width));
    const Expr x = AnyView::interleaved(bytes.data(), DType::u8, shape);
    return on_cpu(cast(is_float(dtype) ? where(x < 150, -0.0, 200 - x) / 7.1 : x, dtype));
}

bool same_bits(const Expr& a, const Expr& b) {
    const auto bytes_of = [](const Expr& x) {
        std::vector<std::byte> bytes(x.shape().samples() * size_of(x.dtype()));
        eval_into(Stream::cpu(), AnyView::interleaved(bytes.data(), x.dtype(), x.shape()), x);
        return bytes;
    };
    return bytes_of(a) == bytes_of(b);
}

/// A source of 6 rows, and strips that are too narrow for the loops that halve.
void expect_halves_like_strips(const Expr& x, const ResizeOptions& how) {
    constexpr int64_t strip = 35;
    const Image whole = on_cpu(resize(x, {3, x.shape().width / 2}, how));
    for (int64_t left = 0; left < whole.shape().width; left += strip) {
        ASSERT_TRUE(
            same_bits(crop(whole, {left, 0, strip, 3}), resize(crop(x, {2 * left, 0, 2 * strip, 6}), {3, strip}, how)))
            << x.shape().channels << " x " << name_of(x.dtype()) << ", filter " << static_cast<int>(how.filter)
            << ", like " << static_cast<int>(how.like) << ", column " << left;
    }
}

TEST(CpuShortcuts, HalvingGivesWhatTwoPassesDo) {
    on_each_target([] {
        for (const DType dtype : {DType::u8, DType::u16, DType::f32}) {
            for (const Shape shape : {Shape{6, 140, 1, 2}, {6, 210, 2}, {6, 280, 3}, {6, 4200, 4}}) {
                const Image x = noise(shape, dtype);
                expect_halves_like_strips(x, {Filter::area, Like::opencv});
                expect_halves_like_strips(x, {Filter::bilinear, Like::opencv});
                expect_halves_like_strips(x, {Filter::box, Like::pillow});
                expect_halves_like_strips(flip(x, Flip::both), {Filter::area, Like::opencv});
            }
        }
    });
}

TEST(CpuShortcuts, NearestPixelsAreTheirNearestChannels) {
    on_each_target([] {
        for (const DType dtype : {DType::u8, DType::u16, DType::f32, DType::f64}) {
            for (const int channels : {2, 3, 4}) {
                const Image x = noise({41, 90, channels, 2}, dtype);
                for (const Size size : {Size{7, 1}, {20, 45}, {100, 211}}) {
                    const Image whole = on_cpu(resize(x, size, {Filter::nearest}));
                    for (int i = 0; i < channels; ++i) {
                        EXPECT_TRUE(same_bits(channel(whole, i), resize(channel(x, i), size, {Filter::nearest})));
                    }
                }
            }
        }
    });
}

TEST(CpuShortcuts, RowsThatShareChromaAreWhatEachIsAlone) {
    on_each_target([] {
        const Image frame = noise({12, 2500, 1, 2});
        const Expr plane = frame;
        for (const DType dtype : {DType::u8, DType::f32}) {
            const Expr rgb = yuv({&plane, 1}, YuvFormat::nv12, YuvMatrix::bt709, YuvRange::limited, dtype);
            for (const Expr& x : {rgb, crop(rgb, {1, 1, 2498, 7}), crop(rgb, {0, 0, 900, 5}), flip(rgb, Flip::both),
                                  crop(rgb, {0, 0, 2500, 7}) - crop(rgb, {0, 1, 2500, 7})}) {
                const Image whole = on_cpu(x);
                for (int64_t y = 0; y < x.shape().height; ++y) {
                    const Box row{0, y, x.shape().width, 1};
                    EXPECT_TRUE(same_bits(crop(whole, row), crop(x, row))) << "row " << y;
                }
            }
        }
    });
}

TEST(CpuShortcuts, TurnedChromaIsTheChromaTurned) {
    on_each_target([] {
        for (const YuvFormat format : {YuvFormat::nv12, YuvFormat::i420, YuvFormat::yuyv, YuvFormat::p010}) {
            const Expr plane = noise({150, 164}, format == YuvFormat::p010 ? DType::u16 : DType::u8);
            const Expr rgb = yuv({&plane, 1}, format, YuvMatrix::bt601, YuvRange::full);
            for (const Expr& x : {rgb, crop(rgb, {1, 1, 81, 97}), crop(rgb, {1, 0, 40, 99})}) {
                const Image upright = on_cpu(x);
                EXPECT_TRUE(same_bits(transpose(x), transpose(upright)));
                for (const Flip side : {Flip::horizontal, Flip::vertical, Flip::both}) {
                    EXPECT_TRUE(same_bits(flip(x, side), flip(upright, side)));
                    EXPECT_TRUE(same_bits(transpose(flip(x, side)), transpose(flip(upright, side))));
                }
            }
        }
    });
}

TEST(CpuShortcuts, ChannelsChangePlaces) {
    on_each_target([] {
        for (const DType dtype : {DType::u8, DType::u16, DType::f32}) {
            for (const Shape shape : {Shape{3, 1, 3}, {3, 5, 3}, {3, 333, 2}, {3, 333, 3}, {3, 333, 4}, {3, 333, 6}}) {
                const Image x = noise(shape, dtype);
                std::vector<Expr> rotated;
                rotated.reserve(shape.channels);
                for (int i = 0; i < shape.channels; ++i) {
                    rotated.push_back(channel(x, (i + 1) % shape.channels));
                }
                const Image whole = on_cpu(merge(rotated));
                for (int i = 0; i < shape.channels; ++i) {
                    EXPECT_TRUE(same_bits(channel(whole, i), rotated[i]));
                }
            }
        }
    });
}

TEST(CpuShortcuts, HistogramsCountImagesOfFewValues) {
    on_each_target([] {
        std::mt19937 random(1);
        for (const unsigned tones : {1, 2, 3}) {
            std::vector<std::uint16_t> samples(1000, 200);
            std::vector<int64_t> expected(512);
            for (std::size_t i = 0; i < samples.size(); ++i) {
                // Each tone starts later than the one before.
                samples[i] -= 70 * (random() % std::min<std::size_t>(tones, 1 + i / 300));
                ++expected[samples[i]];
            }
            const Expr x = AnyView::interleaved(samples.data(), DType::u16, {1, 1000});
            for (const int bins : {256, 512}) {
                EXPECT_TRUE(same_bits(histogram(x, bins, {0, static_cast<double>(bins)}),
                                      AnyView::interleaved(expected.data(), DType::s64, {1, bins})));
            }
        }
    });
}

}  // namespace
}  // namespace pixfuse::cpu
