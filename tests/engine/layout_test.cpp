#include <cstring>

#include "support/contract.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

/// One dtype of each sample size. Random bits of f16 and f32 include signalling NaNs, which a conversion would change.
constexpr std::array moved_dtypes{u8, f16, f32, u64};

class BitMoves : public Contract {
protected:
    Memory random_bits(DType type, Shape shape, Placement placement = {}) {
        Memory memory = Memory::output(stream, type, shape, placement);
        random.fill(memory.bytes());
        memory.upload();
        return memory;
    }

    /// Whether `expr` stores the pixels of `source` that `from` picks, and nothing else.
    template <class From>
    testing::AssertionResult moves(const Expr& expr, Memory& source, Placement to, const From& from) {
        const Shape shape = expr.shape();
        Memory out = Memory::output(stream, expr.dtype(), shape, to);
        eval_into(stream, out.view(), expr);
        const bool whole_pixels = out.view().strides.channel == size_of(expr.dtype()) &&
                                  source.view().strides.channel == size_of(expr.dtype());
        const int bytes = size_of(expr.dtype()) * (whole_pixels ? shape.channels : 1);
        for_each_index({shape.height, shape.width, whole_pixels ? 1 : shape.channels, shape.batch},
                       [&](Index at) { std::memcpy(out.at(at), source.at(from(at)), bytes); });
        if (out.unchanged()) {
            return testing::AssertionSuccess();
        }
        const std::vector<std::byte> got = out.download();
        const auto first = std::mismatch(got.begin(), got.end(), out.bytes().begin()).second;
        return no_faults(source.describe() + " -> " + out.describe() + ": the first wrong byte is at " +
                         std::to_string(&*first - out.at({})));
    }

    testing::AssertionResult transposes(Memory& source, Box box, Placement to) {
        return moves(px::transpose(source.view().crop(box)), source, to,
                     [&](Index at) { return Index{box.y + at.x, box.x + at.y, at.channel, at.item}; });
    }
};

/// Each sample size, with 1 to 4 channels.
class Transposes : public BitMoves {
protected:
    static DType sample() { return moved_dtypes.at(part() / 4); }
    static int channels() { return part() % 4 + 1; }
};

class Moves : public BitMoves {};

INSTANTIATE_TEST_SUITE_P(, Transposes, testing::ValuesIn(on_every_target(numbered_parts(16))),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Moves, testing::ValuesIn(on_every_target(numbered_parts(4))),
                         testing::PrintToStringParamName());
PIXFUSE_CONTRACT(Rearranging, on_every_target());
PIXFUSE_CONTRACT(Overlap, on_every_target());

TEST_P(Transposes, KeepEveryBitAtEverySizeUpToSeventy) {
    Memory source = random_bits(sample(), {72, 75, channels()});
    for (int height = 1; height <= 70; ++height) {
        for (int width = 1; width <= 70; ++width) {
            const Placement to{(height + width) % 2 == 0 ? Layout::packed : Layout::pitched, height % 3};
            ASSERT_TRUE(transposes(source, {height % 5, width % 2, width, height}, to));
        }
    }
}

TEST_P(Transposes, KeepEveryBitOfPhotographs) {
    Memory odd = random_bits(sample(), {375, 1072, channels()}, {Layout::aligned});
    EXPECT_TRUE(transposes(odd, {0, 0, 1072, 375}, {Layout::aligned}));
    EXPECT_TRUE(transposes(odd, {0, 0, 1072, 375}, {Layout::packed}));
    Memory full = random_bits(sample(), {1080, 1920, channels()});
    EXPECT_TRUE(transposes(full, {0, 0, 1920, 1080}, {Layout::packed}));
}

TEST_P(Moves, TransposeWidePixels) {
    for (int channels = 5 + part() % 2; channels <= max_channels; channels += part() == 0 ? 1 : 2) {
        Memory source = random_bits(moved_dtypes.at(part()), {131, 70, channels, 2});
        for (const Box box : {Box{0, 0, 70, 131}, Box{1, 2, 33, 64}, Box{3, 1, 2, 5}}) {
            EXPECT_TRUE(transposes(source, box, {Layout::pitched, 1}));
        }
    }
}

TEST_P(Moves, FlipsAndQuarterTurnsKeepEveryBit) {
    for (const int channels : {1, 3}) {
        for (const int width : {2, 37, 128, 259}) {
            Memory x = random_bits(moved_dtypes.at(part()), {67, width, channels}, {Layout::packed, width % 4});
            EXPECT_TRUE(moves(px::flip(x.view(), Flip::both), x, {},
                              [&](Index at) { return Index{66 - at.y, width - 1 - at.x, at.channel}; }));
            EXPECT_TRUE(moves(px::flip(px::transpose(x.view()), Flip::horizontal), x, {},
                              [&](Index at) { return Index{66 - at.x, at.y, at.channel}; }));
            EXPECT_TRUE(moves(px::flip(px::transpose(x.view()), Flip::vertical), x, {},
                              [&](Index at) { return Index{at.x, width - 1 - at.y, at.channel}; }));
        }
    }
}

TEST_P(Moves, ChannelsSwapAndSplitIntoPlanesBitForBit) {
    Memory x = random_bits(moved_dtypes.at(part()), {21, 203, 3, 2}, {Layout::pitched, 1});
    const Expr permuted = px::merge({px::channel(x.view(), 2), px::channel(x.view(), 1), px::channel(x.view(), 0)});
    EXPECT_TRUE(
        moves(permuted, x, {Layout::planar}, [](Index at) { return Index{at.y, at.x, 2 - at.channel, at.item}; }));
}

TEST_P(Rearranging, PaddingNeverReachesThePlanes) {
    const std::array<std::uint8_t, 16> bytes{1, 2, 3, 255, 255, 255, 255, 255, 4, 5, 6, 255, 255, 255, 255, 255};
    const Image memory = Image::copy_of(stream, AnyView::interleaved(bytes.data(), u8, {1, 16}));
    const Image planes(stream, {1, 6}, u8);
    eval_into(stream, AnyView::planar(planes.view().data, u8, {2, 1, 3}, {.device = stream.device()}),
              AnyView::interleaved(memory.view().data, u8, {2, 1, 3}, {.device = stream.device(), .pitch = 8}));
    EXPECT_TRUE(give({planes}, {1, 4, 2, 5, 3, 6}));
}

TEST_P(Rearranging, AQuarterTurnIsClockwise) {
    const Expr x = given(u8, {2, 3}, {1, 2, 3, 4, 5, 6}).expr();
    EXPECT_TRUE(give({px::flip(px::transpose(x), Flip::horizontal)}, {4, 1, 5, 2, 6, 3}));
}

TEST_P(Rearranging, ATransposeFusesWithArithmetic) {
    for (const DType type : {u8, f32}) {
        const Term a = noise(type, {131, 259, 3});
        const Term b = noise(type, {259, 131, 3});
        EXPECT_TRUE(agree({a + transpose(b)}));
        EXPECT_TRUE(agree({norm_diff(a, transpose(b), Norm::l1)}));
    }
}

TEST_P(Rearranging, OneImageIsReadThroughSeveralViewsAtOnce) {
    const Term x = noise(s16, {70, 70});
    EXPECT_TRUE(agree({x - transpose(x) + flip(x, Flip::vertical)}));
    const Term doubled = x * 2;
    EXPECT_TRUE(agree({crop(doubled, {1, 0, 69, 70}) - crop(doubled, {0, 0, 69, 70})}));
    EXPECT_TRUE(agree({crop(flip(crop(transpose(doubled), {3, 5, 60, 40}), Flip::both), {7, 1, 20, 30})}));
}

TEST_P(Rearranging, ACropLeavesTheStatisticsInsideItWhole) {
    const Term x = noise(u8, {20, 50});
    EXPECT_TRUE(agree({transpose(crop(x - statistic(Stat::max, x), {5, 6, 7, 8}))}));
}

TEST_P(Rearranging, TablesRowsAndHistogramsCanBeRearranged) {
    const Term x = noise(u8, {20, 50, 2});
    const Term table = integral(x);
    EXPECT_TRUE(agree({crop(table, {4, 4, 47, 17}) - crop(table, {0, 0, 47, 17}),
                       transpose(reduce(x, Reduction::max, Over::width)),
                       channel(flip(histogram(x, 16, {0, 256}), Flip::horizontal), 1)}));
}

TEST_P(Rearranging, MergeWidensAndFillsChannelsWithNumbers) {
    const Term rgb = noise(u8, {9, 41, 3});
    EXPECT_TRUE(
        agree({merge({rgb, 255}), merge({noise(s8, {9, 41}), rgb, noise(u16, {9, 41, 1, 2})}), merge({0.5, rgb})}));
}

TEST_P(Rearranging, MergeKeepsHalvesOnlyIfTheyHoldTheNumber) {
    const Expr half = row(f16, {2}).expr();
    EXPECT_EQ(px::merge({half, 255}).dtype(), f16);
    EXPECT_TRUE(give({px::merge({half, 65535})}, {2, 65535}));
}

TEST_P(Rearranging, GrayIsOpenCvs) {
    const Expr primaries = given(u8, {1, 4, 3}, {255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255}).expr();
    EXPECT_TRUE(
        give({px::gray(primaries), px::gray(primaries, ColorOrder::bgr)}, {76, 150, 29, 255, 29, 150, 76, 255}));
    for (const DType type : {u8, u16, s16, s32, f16, f32, f64}) {
        EXPECT_TRUE(agree({gray(noise(type, {50, 401, 3})), gray(noise(type, {50, 401, 4}), ColorOrder::bgr)}));
    }
    EXPECT_TRUE(agree({gray(noise(u8, {5, 41, 2})), gray(noise(u8, {5, 41}))}));
}

/// Pixels that are both an operand and an output.
struct Shared {
    Memory memory;
    Term term;

    Shared(const Stream& stream, const Array& values)
        : memory(Memory::input(stream, values)), term(memory.expr(), values, memory.describe()) {}

    /// Whether storing `result` into `box` leaves the result there, and the old pixels around it.
    testing::AssertionResult stores(const Stream& stream, const Term& result, Box box = {}) {
        const Array stored = reference::cast(result.want(), memory.view().dtype);
        box = {box.x, box.y, stored.shape.width, stored.shape.height};
        Array want = term.want();
        for_each_index(stored.shape,
                       [&](Index at) { want[{at.y + box.y, at.x + box.x, at.channel, at.item}] = stored[at]; });
        memory.upload();
        eval_into(stream, memory.view().crop(box), result.expr());
        return no_faults(memory.check(want)) << result.text();
    }
};

TEST_P(Overlap, AnOutputMayBeItsInput) {
    Shared x(stream, random.array(u8, {301, 301, 3}));
    const Term& a = x.term;
    EXPECT_TRUE(x.stores(stream, a * 0.5 + 3));
    EXPECT_TRUE(x.stores(stream, merge({channel(a, 2), channel(a, 0), channel(a, 1)})));
    EXPECT_TRUE(x.stores(stream, a - channel(a, 0)));
    EXPECT_TRUE(x.stores(stream, a - statistic(Stat::mean, a)));
}

TEST_P(Overlap, AnOutputMayBeItsInputRearranged) {
    Shared x(stream, random.array(s16, {401, 401}));
    for (const Flip how : {Flip::horizontal, Flip::vertical}) {
        EXPECT_TRUE(x.stores(stream, flip(x.term, how)));
    }
    EXPECT_TRUE(x.stores(stream, transpose(x.term)));
    EXPECT_TRUE(x.stores(stream, x.term - transpose(x.term)));
}

TEST_P(Overlap, AnOutputMayBeItsInputShifted) {
    Shared x(stream, random.array(u8, {400, 500}));
    for (const auto& [from, to] :
         {std::pair{Box{0, 0}, Box{1, 0}}, {{1, 0}, {0, 0}}, {{0, 0}, {0, 1}}, {{3, 2}, {0, 0}}}) {
        EXPECT_TRUE(x.stores(stream, crop(x.term, {from.x, from.y, 497, 398}), to));
    }
}

TEST_P(Overlap, TotalsMayOverwriteThePixelsThatTheyComeFrom) {
    Shared x(stream, random.array(s64, {300, 400}, Values::few));
    EXPECT_TRUE(x.stores(stream, statistic(Stat::sum, x.term), {399, 299}));
    EXPECT_TRUE(x.stores(stream, histogram(x.term, 8, {-4, 4})));
    EXPECT_TRUE(x.stores(stream, reduce(x.term, Reduction::sum, Over::height), {0, 299}));
    EXPECT_TRUE(x.stores(stream, reduce(x.term, Reduction::sum, Over::width), {399, 0}));
    EXPECT_TRUE(x.stores(stream, integral(crop(x.term, {0, 0, 399, 299}), {.wrap = true})));
}

TEST_P(Overlap, AnOutputMayWidenItsInputInPlace) {
    const Array values = random.array(u8, {300, 1000});
    Memory memory = Memory::input(stream, values);
    const AnyView narrow = memory.view().crop({0, 0, 500, 300});
    const AnyView wide = AnyView::interleaved(narrow.data, u16, {300, 500}, {.device = stream.device()});
    eval_into(stream, wide, narrow);
    EXPECT_TRUE(agree({Term(wide, reference::cast(reference::crop(values, {0, 0, 500, 300}), u16), "widened")}));
}

TEST_P(Overlap, EveryResultSeesTheInputsAsTheyWere) {
    Shared a(stream, random.array(f32, {200, 333}));
    Shared b(stream, random.array(f32, {200, 333}));
    eval_into(stream, {a.memory.view(), b.memory.view()}, b.term.expr(), a.term.expr());
    EXPECT_TRUE(no_faults(a.memory.check(b.term.want()) + b.memory.check(a.term.want())));

    // The second result takes two passes, and the first would overwrite its input after one.
    a.memory.upload();
    const Term doubled = a.term * 2;
    const Term lowered = a.term - statistic(Stat::max, a.term);
    eval_into(stream, {a.memory.view(), b.memory.view()}, doubled.expr(), lowered.expr());
    EXPECT_TRUE(no_faults(a.memory.check(doubled.want()) + b.memory.check(lowered.want())));
}

TEST_P(Overlap, OfTwoOutputsTheLaterWins) {
    const Image out = filled(u8, {200, 300}, 0);
    eval_into(stream, {out.crop({0, 0, 200, 200}), out.crop({100, 0, 200, 200})}, filled(u8, {200, 200}, 1) + 0,
              filled(u8, {200, 200}, 1) + 1);
    EXPECT_TRUE(no_faults(
        differences(read_back(out), make_array(u8, {200, 300}, [](Index at) { return at.x < 100 ? 1 : 2; }))));
}

TEST_P(Overlap, ChannelsOfOneImageAreSeparateOutputs) {
    Shared x(stream, random.array(u8, {50, 333, 3}));
    const AnyView& view = x.memory.view();
    eval_into(stream, {view.channel(0), view.channel(2)}, view.channel(2), view.channel(0));
    EXPECT_TRUE(no_faults(x.memory.check(merge({channel(x.term, 2), channel(x.term, 1), channel(x.term, 0)}).want())));
}

TEST_P(Overlap, AnOutputThatOverlapsItselfIsRefused) {
    const Memory out = Memory::output(stream, u8, {4, 8, 2, 2});
    const Expr x = noise(u8, {4, 8, 2, 2}).expr();
    for (const Strides strides :
         {Strides{0, 2, 1, 64}, {16, 0, 1, 64}, {16, 2, 0, 64}, {16, 2, 1, 0}, {15, 2, 1, 64}, {16, 1, 1, 64}}) {
        AnyView view = out.view();
        view.strides = strides;
        EXPECT_REFUSED(eval_into(stream, view, x), "overlap");
    }
    EXPECT_TRUE(out.unchanged());
}

}  // namespace
}  // namespace pixfuse::test
