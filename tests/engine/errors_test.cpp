// Bad input is refused with its cause, before anything is written.

#include "support/contract.hpp"

namespace pixfuse::test {
namespace {

using enum DType;

class BadInput : public Contract {
protected:
    Image blank(Shape shape, DType type = u8) { return {stream, shape, type}; }

    /// Whatever was refused, the next call works.
    void TearDown() override {
        if (!IsSkipped()) {
            EXPECT_TRUE(give({sum(row(u8, {1, 2, 3}).expr())}, {6}));
        }
        Contract::TearDown();
    }
};

INSTANTIATE_TEST_SUITE_P(, BadInput, testing::ValuesIn(on_every_device()), testing::PrintToStringParamName());

TEST_P(BadInput, MismatchedOperands) {
    const Image a = blank({48, 64, 3, 2});
    EXPECT_REFUSED(a + blank({48, 65, 3}), "64", "65");
    EXPECT_REFUSED(a + blank({1, 1, 3}), "48");
    EXPECT_REFUSED(absdiff(a, blank({48, 64, 4})), "absdiff", "3", "4");
    EXPECT_REFUSED(a * blank({48, 64, 3, 5}), "2", "5");
    EXPECT_REFUSED(a - sum(blank({7, 7, 4})), "3", "4");
    EXPECT_REFUSED(px::norm_diff(a, blank({47, 64, 3}), Norm::l2), "norm_diff", "47", "48");
    EXPECT_REFUSED(compare(a, blank({48, 64, 1})), "compare", "3", "1");
    EXPECT_REFUSED(psnr(a, blank({64, 48, 3})), "psnr", "48", "64");
    EXPECT_REFUSED(px::merge({a, blank({48, 63})}), "merge", "63", "64");
    EXPECT_REFUSED(a + Expr());
    EXPECT_REFUSED(eval(stream, Expr()));
}

TEST_P(BadInput, AMaskOfAnotherSizeOrOfSeveralChannels) {
    const Image x = blank({48, 64, 3});
    for (const Image& mask : {blank({48, 60}), blank({48, 64, 3})}) {
        EXPECT_REFUSED(sum(x, {mask}), "sum", "mask");
        EXPECT_REFUSED(mean_std(x, {mask}), "mean_std", "mask");
        EXPECT_REFUSED(min_max_loc(x, {mask}), "min_max_loc", "mask");
        EXPECT_REFUSED(px::norm(x, Norm::l1, {mask}), "norm", "mask");
        EXPECT_REFUSED(compare(x, x, {mask}), "compare", "mask");
        EXPECT_REFUSED(px::histogram(x, 4, {0, 4}, {mask}), "histogram", "mask");
        EXPECT_REFUSED(px::reduce(x, Reduction::sum, Over::width, {mask}), "reduce", "mask");
        EXPECT_REFUSED(normalize(x, {0, 1}, {mask}), "normalize", "mask");
    }
}

TEST_P(BadInput, OperandsOutputsAndStreamsOnDifferentDevices) {
    const Memory out = Memory::output(stream, u8, {4, 4});
    const Image here = blank({4, 4});
    const Image other(Stream::cpu(), {4, 4}, u8);
    AnyView elsewhere = other.view();
    elsewhere.device = on_gpu() ? Device::cpu() : Device::cuda();
    EXPECT_REFUSED(here + elsewhere, "cpu", "cuda:0");
    EXPECT_REFUSED(sum(here, {elsewhere}), "cpu", "cuda:0");
    EXPECT_REFUSED(eval_into(stream, out.view(), elsewhere + 1), "cpu", "cuda:0");
    EXPECT_REFUSED(eval_into(stream, elsewhere, here + 1), "cpu", "cuda:0");
    EXPECT_TRUE(out.unchanged());
}

TEST_P(BadInput, AViewThatIsNullTooSmallOrMalformed) {
    const Image image = blank({4, 8}, u16);
    void* data = image.view().data;
    const Device device = stream.device();
    EXPECT_REFUSED(AnyView::interleaved(data, u16, {4, 8}, {.device = device, .bytes = 63}), "63", "64");
    EXPECT_REFUSED(AnyView::planar(data, u16, {4, 4, 2}, {.device = device, .bytes = 63}), "63", "64");
    EXPECT_REFUSED(AnyView::interleaved(data, u16, {4, 8}, {.device = device, .pitch = 14}), "pitch", "14", "16");
    EXPECT_EQ(AnyView::interleaved(data, u16, {2, 8}, {.device = device, .pitch = 48, .bytes = 64}).strides.row, 48);

    const auto using_view = [&](const std::function<void(AnyView&)>& spoil) {
        AnyView view = image.view();
        spoil(view);
        return eval(stream, sum(view));
    };
    EXPECT_REFUSED(using_view([](AnyView& view) { view.data = nullptr; }), "null");
    EXPECT_REFUSED(using_view([&](AnyView& view) { view.data = static_cast<std::byte*>(data) + 1; }), "align");
    EXPECT_REFUSED(using_view([](AnyView& view) { view.strides.row = 15; }), "15");
    EXPECT_REFUSED(using_view([](AnyView& view) { view.shape.height = -1; }), "-1");
    EXPECT_REFUSED(using_view([](AnyView& view) { view.shape.batch = -1; }), "-1");
    EXPECT_REFUSED(using_view([](AnyView& view) { view.shape.width = std::int64_t{1} << 31; }), "2147483648");
    EXPECT_REFUSED(using_view([](AnyView& view) { view.shape.channels = 17; }), "17", "16");
    EXPECT_REFUSED(using_view([](AnyView& view) { view.shape.channels = 0; }), "channel");
    EXPECT_REFUSED(using_view([](AnyView& view) { view.strides.row = std::int64_t{1} << 62; }), "strides");
    EXPECT_EQ(using_view([](AnyView& view) { view.data = nullptr, view.shape.height = 0; }).value(), 0);
}

TEST_P(BadInput, AnImageOfAnImpossibleShape) {
    constexpr std::int64_t side = (std::int64_t{1} << 31) - 1;
    EXPECT_REFUSED(blank({-3, 4}), "-3");
    EXPECT_REFUSED(blank({side + 1, 1}), "2147483648");
    EXPECT_REFUSED(blank({4, 4, 17}), "17");
    EXPECT_REFUSED(Image(stream, {4, 8}, u16, 14), "pitch", "14");
    EXPECT_THROW(blank({side, side, 16, side}, f64), Error);
}

TEST_P(BadInput, ATypedViewOfOtherPixels) {
    const Image image = blank({4, 4, 3});
    EXPECT_REFUSED((image.view<float, 3>()), "u8", "f32");
    EXPECT_REFUSED((image.view<std::uint8_t, 4>()), "3", "4");
    EXPECT_REFUSED((View<std::uint8_t, 3>(image.view<const std::uint8_t, 3>().any())), "read-only");
}

TEST_P(BadInput, ABoxChannelOrItemOutsideTheImage) {
    const Image x = blank({48, 64, 3, 2});
    constexpr std::int64_t vast = std::numeric_limits<std::int64_t>::max();
    for (const Box box :
         {Box{-1, 0, 4, 4}, {0, -1, 4, 4}, {61, 0, 4, 4}, {0, 45, 4, 4}, {4, 4, -1, 1}, {1, 1, vast, 1}}) {
        EXPECT_REFUSED(px::crop(x + 1, box), "crop", "48", "64");
        EXPECT_REFUSED(x.crop(box), "crop", "48", "64");
    }
    EXPECT_REFUSED(px::channel(x, 3), "channel", "3");
    EXPECT_REFUSED(px::channel(x, -1), "channel", "-1");
    EXPECT_REFUSED(x.view().channel(2, 2), "channel");
    EXPECT_REFUSED(x.view().item(2), "item");
    EXPECT_REFUSED(px::merge({x, x, x, x, x, x}), "merge", "18", "16");
    EXPECT_REFUSED(px::merge(std::span<const Expr>()), "merge");
}

TEST_P(BadInput, AnOperationThatItsDTypeDoesNotHave) {
    const Image bytes = blank({4, 4});
    const Image floats = blank({4, 4}, f32);
    EXPECT_REFUSED(floats & bytes, "f32");
    EXPECT_REFUSED(bytes ^ 1.5);
    EXPECT_REFUSED(floats >> 1, "f32");
    EXPECT_REFUSED(~floats, "f32");
    EXPECT_REFUSED(~(bytes + 1), "cast");
    EXPECT_REFUSED(bytes << 63, "63", "62");
    EXPECT_REFUSED(bytes >> -1, "-1");
    EXPECT_REFUSED(bytes << bytes, "number");
    const Image wide = blank({4, 4}, u64);
    EXPECT_REFUSED(wide + 1, "u64");
    EXPECT_REFUSED(sum(wide), "u64");
    EXPECT_REFUSED(eval_into(stream, bytes, wide), "u64");
    EXPECT_REFUSED(eval_into(stream, wide, bytes), "u64");
}

TEST_P(BadInput, OneWrongOutputLeavesAllUntouched) {
    const Expr x = noise(u8, {48, 64, 3}).expr();
    const Memory good = Memory::output(stream, u8, {48, 64, 3});
    const auto into = [&](const AnyView& second) { eval_into(stream, {good.view(), second}, x + 1, x + 2); };
    EXPECT_REFUSED(into(blank({48, 65, 3}).view()), "64", "65");
    EXPECT_REFUSED(into(blank({48, 64, 1}).view()), "output");
    EXPECT_REFUSED(into(blank({48, 64, 3, 2}).view()), "output");
    AnyView null = good.view();
    null.data = nullptr;
    EXPECT_REFUSED(into(null), "null");
    EXPECT_REFUSED(eval_into(stream, {good.view()}, x + 1, x + 2), "1", "2");
    EXPECT_TRUE(good.unchanged());
}

TEST_P(BadInput, ReadOnlyPixelsAreAnInputButNoOutput) {
    const Memory memory = Memory::input(stream, array_of(u8, {2, 2}, {3}));
    AnyView view = memory.view();
    view.read_only = true;
    EXPECT_TRUE(give({sum(view)}, {12}));
    EXPECT_REFUSED(eval_into(stream, view, view + 1), "read-only");
    EXPECT_REFUSED(eval_into(stream, view.crop({0, 0, 1, 1}).flip(Flip::both), 0), "read-only");
    EXPECT_REFUSED(copy(stream, view, blank({2, 2})), "read-only");
    EXPECT_TRUE(memory.unchanged());
}

TEST_P(BadInput, ACopyToAnotherShapeOrDType) {
    const Memory out = Memory::output(stream, u8, {48, 64});
    EXPECT_REFUSED(copy(stream, out.view(), blank({48, 65})), "copy", "64", "65");
    EXPECT_REFUSED(copy(stream, out.view(), blank({48, 64}, s8)), "copy", "u8", "s8");
    EXPECT_TRUE(out.unchanged());
}

TEST_P(BadInput, AReversedOrNonFiniteRange) {
    const Image x = blank({4, 4});
    for (const Interval range : {Interval{5, 1}, {0, inf}, {-inf, 0}, {nan, 1}, {0, nan}}) {
        EXPECT_REFUSED(normalize(x, range), "normalize", "range");
        EXPECT_REFUSED(px::histogram(x, 4, range), "histogram", "range");
    }
    EXPECT_REFUSED(px::histogram(x, 4, {1, 1}), "histogram", "range");
    EXPECT_REFUSED(normalize(x, Norm::l2, nan), "normalize");
    EXPECT_REFUSED(px::histogram(x, 0, {0, 1}), "histogram", "bins");
    EXPECT_REFUSED(px::histogram(x, 65537, {0, 1}), "histogram", "65537");
}

TEST_P(BadInput, ATableOfAnUnfitType) {
    EXPECT_REFUSED(px::integral(blank({4, 4}), {u8}), "integral", "u8");
    EXPECT_REFUSED(px::integral(blank({4, 4}, f32), {s64}), "integral", "s64");
    EXPECT_REFUSED(px::integral(blank({4, 4}, s8), {u32}), "integral", "u32");
    EXPECT_REFUSED(px::integral(blank({4, 4}, s64)), "integral", "s64");
    EXPECT_REFUSED(px::sqr_integral(blank({4, 4}, s32), {s64}), "sqr_integral", "s64");
}

TEST_P(BadInput, AWindowOutsideItsTables) {
    const Image table = blank({11, 21}, s64);
    for (const Box window :
         {Box{0, 0, 21, 1}, {0, 0, 1, 11}, {18, 0, 3, 3}, {-1, 0, 3, 3}, {0, 0, 0, 3}, {0, 0, 3, -1}}) {
        EXPECT_REFUSED(rect_std(table, table, window), "rect_std", "window");
    }
    EXPECT_REFUSED(rect_std(table, blank({11, 20}, s64), {0, 0, 3, 3}), "rect_std", "20", "21");
}

TEST_P(BadInput, AnExpressionOfTooManyNodes) {
    const Expr x = row(f32, {1, 2}).expr();
    Expr chain = x;
    for (int i = 0; i < max_expression_nodes - 24; ++i) {
        chain = chain + x;
    }
    EXPECT_TRUE(give({chain}, {1001, 2002}));
    const auto extend = [&] {
        for (int i = 0; i < 25; ++i) {
            chain = chain + x;
        }
        return eval(stream, chain);
    };
    EXPECT_REFUSED(extend(), "1024");
}

TEST_P(BadInput, ANodeThatIsUsedTwiceCountsOnce) {
    Expr doubled = row(f64, {1}).expr();
    for (int i = 0; i < 200; ++i) {
        doubled = doubled + doubled;
    }
    EXPECT_TRUE(give({doubled, px::flip(doubled, Flip::both)}, {0x1p200, 0x1p200}));
}

TEST_P(BadInput, RegionsGivenToASummary) {
    const int corners[] = {0, 0, 2, 2};
    Summary summary;
    EXPECT_REFUSED(summary.add(stream, blank({4, 4}), {.regions = {View(corners, 1, 4)}}), "Summary.add", "regions");
    EXPECT_EQ(summary.images(), 0);
}

TEST(Errors, TheCauseIsTheMessageWithoutItsOperation) {
    EXPECT_EQ(Error("[read] 'a [1] b.png' is empty").cause(), "'a [1] b.png' is empty");
    EXPECT_EQ(Error("'a [1] b.png' is empty").cause(), "'a [1] b.png' is empty");
}

TEST(Devices, ANameGivesItsDeviceOrNothing) {
    EXPECT_EQ(device_named("cpu"), Device::cpu());
    EXPECT_EQ(device_named("cuda"), Device::cuda(0));
    EXPECT_EQ(device_named("cuda:12"), Device::cuda(12));
    for (const char* name : {"", "gpu", "cpu:0", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
        EXPECT_FALSE(device_named(name).has_value()) << name;
    }
}

TEST(Devices, AGpuThatIsNotThereIsAnErrorWithItsCause) {
    const CudaInfo info = cuda_info();
    for (const int index : {-1, info.problem.empty() ? static_cast<int>(info.gpus.size()) : 0}) {
        EXPECT_THROW(Stream::cuda(index), Error);
    }
    EXPECT_EQ(Stream::best().device().is_cuda(), info.problem.empty());
    EXPECT_EQ(name_of(Device::cuda(2)), "cuda:2");
    EXPECT_FALSE(cpu_info().simd.empty());
}

}  // namespace
}  // namespace pixfuse::test
