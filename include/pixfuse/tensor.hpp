#pragma once

// From frames and photos to a network's input, in one pass: crop, resize, pad, swap channels, scale and store.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pixfuse/boxes.hpp"
#include "pixfuse/resize.hpp"

namespace pixfuse {

/// How an image of one shape fills a tensor of another.
enum class Fit : std::uint8_t {
    stretch,    ///< Each axis on its own.
    crop,       ///< The short side to `short_side`, and then the centre: torchvision's `Resize` and `CenterCrop`.
    letterbox,  ///< The whole image, centred and padded: Ultralytics' `LetterBox`.
};

struct TensorOptions {
    Fit fit = Fit::stretch;
    /// For `crop`. By default the longer side of the tensor. What the resized image does not cover is padding.
    std::optional<std::int64_t> short_side{};
    /// In the pixels' own units. By default 114 / 255 of `data_range` for `letterbox`, and 0 otherwise.
    std::optional<double> pad{};
    /// Each becomes one item, as if it had been cropped out first; an empty one gives only padding. With several
    /// images, each box must name its own.
    Boxes boxes{};
    /// One number, or one for each channel of the tensor, in the tensor's order. By default 0 and 1.
    std::vector<double> mean{};
    std::vector<double> std{};
    /// 255 for u8, and required for any other input.
    std::optional<double> data_range{};
    /// Exchanges the first and third channels. Grey has none to exchange.
    bool swap_rb = false;
    /// f32, f16 or bf16; or u8, which holds `x * 255 / data_range` and takes no `mean` or `std`.
    DType dtype = DType::f32;
    Filter filter = Filter::bilinear;
    /// By default `opencv` for `letterbox`, and `pillow` otherwise. With `torch`, nothing is rounded after resizing.
    std::optional<Like> like{};
    bool antialias = false;
};

/// `(resized / data_range - mean) / std` in f32, with an item for each image or box. Images have 1, 3 or 4 channels, of
/// which the fourth is dropped. The output that it is evaluated into decides the layout: `AnyView::planar` is NCHW,
/// with any strides, and an interleaved one is NHWC.
Expr to_tensor(const Expr& images, Size size, const TensorOptions& options = {});

/// Single images of any sizes, in one launch. They have one dtype and channel count and, if they are expressions,
/// differ only in the images that they read.
Expr to_tensor(std::span<const Expr> images, Size size, const TensorOptions& options = {});

/// Evaluates any expression into new N x C x H x W memory.
Image eval_planar(const Stream& stream, const Expr& x);

/// The arguments of `to_tensor` for one family of networks.
struct Preset {
    Size size;
    TensorOptions options;
};

/// "imagenet" (torchvision's: 256, then 224, bilinear), "clip" (OpenAI's: 224, bicubic) or "yolo" (Ultralytics' square
/// letterbox of 640), all of RGB.
Preset preset(std::string_view name);

struct Point {
    double x = 0;
    double y = 0;
};

/// Where an image lies in its tensor.
struct Placement {
    Size source;
    Size resized;
    /// The resized image's top left corner, which is negative where it was cropped.
    std::int64_t left = 0;
    std::int64_t top = 0;

    /// From the tensor's coordinates to the image's. Nothing is clipped.
    [[nodiscard]] Point to_source(Point point) const;

    /// The same for boxes shaped as `Boxes::corners`, on their device. The result is K x 1 x 4 (1 x K x 4 if they are)
    /// and f32, or f64 if f32 could not hold them.
    [[nodiscard]] Expr to_source(const Expr& boxes, BoxFormat format) const;
};

/// Where `to_tensor`, given the same arguments, puts an image of the size `source`.
Placement placement(Size source, Size size, Fit fit, std::optional<std::int64_t> short_side = {});

}  // namespace pixfuse
