// `to_tensor`: its fits, lists, boxes and stores.

#include "support/contract.hpp"
#include "support/reference/resize.hpp"

namespace pixfuse::test {
namespace {

PIXFUSE_CONTRACT(Tensor, on_every_device());
PIXFUSE_CONTRACT(TensorByFit, on_every_device({"stretch", "crop", "letterbox"}));

Array cropped(const Array& x, Box box, std::int64_t item = 0) {
    return make_array(x.dtype, {box.height, box.width, x.shape.channels},
                      [&](Index at) { return x[{at.y + box.y, at.x + box.x, at.channel, item}]; });
}

/// The tensor of u8 images, of which an empty one is all padding.
Array tensor_of(const std::vector<Array>& images, Size size, const TensorOptions& options) {
    const int channels = std::min(images.front().shape.channels, 3);
    Array tensor(options.dtype, {size.height, size.width, channels, std::ssize(images)});
    for (const Array& image : images) {
        px::Placement place;
        Array content;
        if (image.shape.samples() != 0) {
            place = placement({image.shape.height, image.shape.width}, size, options.fit, options.short_side);
            content = resized(
                image, place.resized,
                {options.filter, options.like.value_or(options.fit == Fit::letterbox ? Like::opencv : Like::pillow)});
        }
        for_each_index({size.height, size.width, channels}, [&](Index at) {
            const Index from{at.y - place.top, at.x - place.left, options.swap_rb ? 2 - at.channel : at.channel};
            const bool inside =
                from.y >= 0 && from.y < place.resized.height && from.x >= 0 && from.x < place.resized.width;
            auto value = static_cast<float>(inside ? content[from].low
                                                   : options.pad.value_or(options.fit == Fit::letterbox ? 114 : 0));
            value /= options.dtype == DType::u8 ? 1 : 255;
            if (!options.mean.empty()) {
                value = (value - static_cast<float>(options.mean[at.channel])) /
                        static_cast<float>(options.std[at.channel]);
            }
            tensor.samples.emplace_back(round_to(options.dtype, value));
        });
    }
    return tensor;
}

testing::AssertionResult stores(const Stream& stream, const Expr& tensor, const Array& want,
                                Layout layout = Layout::planar) {
    Memory output = Memory::output(stream, want.dtype, want.shape, {layout});
    eval_into(stream, output.view(), tensor);
    return no_faults(output.check(want));
}

TensorOptions normalized(Fit fit) { return {.fit = fit, .mean = {0.485, 0.456, 0.406}, .std = {0.229, 0.224, 0.225}}; }

TEST_P(TensorByFit, ListsOfAnySizesTakeOneStage) {
    for (const int count : {1, 7, 130}) {
        std::vector<Array> values;
        std::vector<Expr> images;
        for (int i = 0; i < count; ++i) {
            const int most = count == 7 ? 150 : 20;
            values.push_back(random.array(
                DType::u8, {i == 2 ? 1 : random.between(2, most), i == 2 ? 1 : random.between(2, most), 3}));
            images.push_back(
                Memory::input(stream, values.back(), {i % 2 == 0 ? Layout::packed : Layout::pitched, i}).expr());
        }
        TensorOptions options = normalized(static_cast<Fit>(part()));
        options.like = count == 7 ? std::optional(Like::pillow12) : std::nullopt;
        const Expr tensor = to_tensor(images, {24, 37}, options);
        EXPECT_TRUE(explain(stream, tensor).starts_with("1 stage"));
        EXPECT_TRUE(stores(stream, tensor, tensor_of(values, {24, 37}, options))) << count;
    }
}

TEST_P(TensorByFit, BoxesAreClippedWhereverTheyAre) {
    const Array frames = random.array(DType::u8, {60, 83, 3, 2});
    const Expr batch = Memory::input(stream, frames).expr();
    std::vector<Expr> list;
    list.reserve(100);
    for (int i = 0; i < 100; ++i) {
        list.push_back(Memory::input(stream, cropped(frames, {0, 0, 83, 60}, i % 2)).expr());
    }
    // Inside, between pixels, over the edges, outside, reversed, with a NaN, and of no image.
    std::vector<Number> corners{5,  7, 50, 40, 0.5, 1.5, 20.4, 30.6, -9,  50, 1e9, 70,
                                90, 0, 99, 9,  9,   9,   3,    3,    nan, 0,  9,   9};
    std::vector<Number> owners{0, 1, 1, 0, 0, 0};
    std::vector<Array> crops{cropped(frames, {5, 7, 45, 33}), cropped(frames, {0, 2, 20, 29}, 1),
                             cropped(frames, {0, 50, 83, 10}, 1)};
    crops.resize(owners.size(), cropped(frames, {}));
    while (crops.size() < 200) {
        const Box box{random.between(0, 70), random.between(0, 50), random.between(1, 13), random.between(1, 10)};
        for (const std::int64_t edge : {box.x, box.y, box.x + box.width, box.y + box.height}) {
            corners.push_back(edge);
        }
        owners.push_back(random.between(0, 1));
        crops.push_back(cropped(frames, box, static_cast<int>(owners.back())));
    }
    std::vector<Number> list_owners = owners;
    for (Number& owner : list_owners) {
        owner += 2 * random.between(0, 49);
    }
    TensorOptions options = normalized(static_cast<Fit>(part()));
    const Array want = tensor_of(crops, {12, 16}, options);
    for (const Stream& home : {Stream::cpu(), stream}) {
        options.boxes = {Memory::input(home, array_of(DType::f32, {200, 4}, corners)).expr(), BoxFormat::xyxy,
                         Memory::input(home, array_of(DType::s64, {200, 1}, owners)).expr()};
        EXPECT_TRUE(stores(stream, to_tensor(batch, {12, 16}, options), want));
        options.boxes.image = Memory::input(home, array_of(DType::s32, {1, 200}, list_owners)).expr();
        EXPECT_TRUE(stores(stream, to_tensor(list, {12, 16}, options), want));
    }
}

TEST_P(Tensor, IntegerBoxesHaveSizesAndThereMayBeNone) {
    const Term frame = noise(DType::u8, {30, 30});
    const auto of = [&](const Term& boxes) { return to_tensor(frame.expr(), {8, 8}, {.boxes = {boxes.expr()}}); };
    EXPECT_TRUE(stores(stream, of(given(DType::s32, {1, 4}, {3, 4, 10, 20})),
                       tensor_of({cropped(frame.want(), {3, 4, 10, 20})}, {8, 8}, {})));
    EXPECT_EQ(eval_planar(stream, of(noise(DType::s32, {0, 4}))).shape(), (Shape{8, 8, 1, 0}));
}

TEST_P(Tensor, AListMayMixLayoutsAndHoldExpressions) {
    std::vector<Array> values;
    std::vector<Expr> images;
    for (const Layout layout : all_layouts) {
        values.push_back(random.array(DType::u8, {random.between(20, 60), random.between(20, 60), 3}));
        images.push_back(~~Memory::input(stream, values.back(), {layout}).expr());
    }
    EXPECT_TRUE(stores(stream, to_tensor(images, {16, 16}), tensor_of(values, {16, 16}, {})));
}

TEST_P(Tensor, SwapsDropsAlphaAndStoresEachDtypeInAnyLayout) {
    const Term frame = noise(DType::u8, {45, 70, 4}, Values::any, {Layout::pitched});
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::u8}) {
        TensorOptions options = dtype == DType::u8 ? TensorOptions{.fit = Fit::crop} : normalized(Fit::crop);
        options.short_side = 28;
        options.swap_rb = true;
        options.dtype = dtype;
        EXPECT_TRUE(stores(stream, to_tensor(frame.expr(), {33, 33}, options),
                           tensor_of({frame.want()}, {33, 33}, options),
                           dtype == DType::f16 ? Layout::packed : Layout::planar_pitched));
    }
}

TEST_P(Tensor, DeepAndFloatImagesScaleByTheirRange) {
    const TensorOptions options{.fit = Fit::letterbox, .data_range = 1020};
    for (const DType dtype : {DType::u16, DType::f32}) {
        const Sample pad = 456.0F / 1020;
        EXPECT_TRUE(give({to_tensor(row(dtype, {255, 510}).expr(), {2, 2}, options)}, {0.25, 0.5, pad, pad}));
    }
}

TEST_P(Tensor, PaddingIsScaledLikeThePixels) {
    const TensorOptions options{.fit = Fit::letterbox, .pad = 0, .mean = {100}, .std = {50}, .data_range = 1};
    EXPECT_TRUE(
        give({to_tensor(row(DType::u8, {150, 150, 150}).expr(), {3, 3}, options)}, {-2, -2, -2, 1, 1, 1, -2, -2, -2}));
}

TEST_P(Tensor, NeedsNoScratch) {
    const Expr frames = noise(DType::u8, {40, 40, 3, 2}).expr();
    const std::array exprs{to_tensor(frames, {8, 8}, preset("imagenet").options)};
    EXPECT_EQ(workspace_bytes_all(stream, exprs), 0);
}

TEST_P(Tensor, PlacementsRoundAsTorchvisionAndUltralyticsDo) {
    const auto corners = [](const px::Placement& at) {
        return std::array{at.resized.height, at.resized.width, at.top, at.left};
    };
    using Corners = std::array<std::int64_t, 4>;
    EXPECT_EQ(corners(placement({375, 500}, {224, 224}, Fit::crop, 256)), (Corners{256, 341, -16, -58}));
    EXPECT_EQ(corners(placement({343, 256}, {224, 224}, Fit::crop, 256)), (Corners{343, 256, -60, -16}));
    EXPECT_EQ(corners(placement({5, 5}, {8, 8}, Fit::crop, 5)), (Corners{5, 5, 1, 1}));
    EXPECT_EQ(corners(placement({1080, 1920}, {640, 640}, Fit::letterbox)), (Corners{360, 640, 140, 0}));
    EXPECT_EQ(corners(placement({7, 12}, {8, 8}, Fit::letterbox)), (Corners{5, 8, 1, 0}));
    EXPECT_EQ(corners(placement({1, 100}, {8, 8}, Fit::letterbox)), (Corners{1, 8, 3, 0}));
    EXPECT_EQ(placement({7, 12}, {8, 8}, Fit::letterbox).to_source({0, 1}).y, 0);

    const px::Placement hd = placement({1080, 1920}, {640, 640}, Fit::letterbox);
    const Expr box = row(DType::f32, {10, 150, 100, 200}).expr();
    EXPECT_TRUE(give({hd.to_source(box, BoxFormat::xyxy), hd.to_source(box, BoxFormat::xywh)},
                     {30, 30, 300, 180, 30, 30, 300, 600}));
}

TEST_P(Tensor, RefusesBadInput) {
    const Expr rgb = noise(DType::u8, {4, 4, 3}).expr();
    const Expr real = noise(DType::f32, {4, 4}).expr();
    EXPECT_REFUSED(to_tensor(rgb, {0, 2}), "size");
    EXPECT_REFUSED(to_tensor(rgb, {2, 2}, {.std = {1, 0, 1}}), "std", "zero");
    EXPECT_REFUSED(to_tensor(rgb, {2, 2}, {.mean = {1, 2}}), "mean", "3 channels", "2");
    EXPECT_REFUSED(to_tensor(real, {2, 2}), "data_range", "f32");
    EXPECT_REFUSED(to_tensor(rgb, {2, 2}, {.pad = 300}), "pad", "300");
    EXPECT_REFUSED(to_tensor(rgb, {2, 2}, {.short_side = 3}), "short_side");
    EXPECT_REFUSED(to_tensor(rgb, {2, 2}, {.mean = {1}, .dtype = DType::u8}), "u8", "mean");
    EXPECT_REFUSED(to_tensor(rgb, {2, 2}, {.boxes = {real}}), "box_format");
    EXPECT_REFUSED(to_tensor(rgb, {2, 2}, {.boxes = {rgb}}), "K x 4");
    EXPECT_REFUSED(to_tensor(std::array{rgb, rgb}, {2, 2}, {.boxes = {real, BoxFormat::xyxy}}), "box_image");
    EXPECT_REFUSED(to_tensor(std::array{rgb, real}, {2, 2}), "image 1", "f32");
    EXPECT_REFUSED(to_tensor(std::array{rgb, ~rgb}, {2, 2}), "list", "differ");
    EXPECT_REFUSED(preset("resnet"), "resnet", "imagenet");
}

}  // namespace
}  // namespace pixfuse::test
