#include "pixfuse/tensor.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/check.hpp"
#include "base/fail.hpp"
#include "ops/geometry/resize.hpp"
#include "ops/statistics/data_range.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

constexpr std::string_view operation = "to_tensor";

ir::Fitting fitting_of(std::string_view caller, Size size, Fit fit, std::optional<std::int64_t> short_side) {
    ops::check_size(caller, "the size", size);
    if (fit > Fit::letterbox) {
        fail(caller, "the fit is unknown: it must be stretch, crop or letterbox, but is number {}",
             static_cast<int>(fit));
    }
    if (short_side && fit != Fit::crop) {
        fail(caller, "short_side is an option of the crop fit alone");
    }
    const std::int64_t side = short_side.value_or(std::max(size.height, size.width));
    if (side < 1 || side > max_side) {
        fail(caller, "short_side must be from 1 to {}, not {}", max_side, side);
    }
    return {static_cast<ir::Fitting::Kind>(fit), static_cast<int>(side), static_cast<int>(size.height),
            static_cast<int>(size.width)};
}

double pad_of(DType dtype, double range, const TensorOptions& options) {
    const double pad = options.pad.value_or(options.fit == Fit::letterbox ? 114 * range / 255 : 0);
    if (!std::isfinite(pad) || (dtype == DType::u8 && (pad < 0 || pad > 255))) {
        fail(operation, "pad must be a value that {} pixels can have, not {}", name_of(dtype), pad);
    }
    return pad;
}

Expr per_channel(std::string_view name, const std::vector<double>& values, int channels) {
    if (values.size() == 3 && channels == 1) {
        fail(operation,
             "the image is grey, but {} (perhaps a preset's) has 3 values: give one, or merge the image with itself "
             "into 3 channels",
             name);
    }
    if (values.size() != 1 && std::ssize(values) != channels) {
        fail(operation, "{} must have 1 value or one for each of the {} channels, but it has {}", name, channels,
             values.size());
    }
    const auto is_usable = [&](float value) { return std::isfinite(value) && (value != 0 || name != "std"); };
    if (!std::ranges::all_of(values, is_usable)) {
        fail(operation, "{} must be finite{}, but it is {}", name, name == "std" ? " and not zero" : "", values);
    }
    return values.size() == 1 ? Expr(values[0]) : merge({values[0], values[1], values[2]});
}

Expr scaled(const Expr& x, double range, const TensorOptions& options) {
    if (options.dtype == DType::u8) {
        if (!options.mean.empty() || !options.std.empty()) {
            fail(operation, "a u8 tensor holds pixels, so it takes no mean or std: use a float dtype");
        }
        return range == 255 ? x : x * (255 / range);
    }
    if (options.dtype != DType::f32 && options.dtype != DType::f16 && options.dtype != DType::bf16) {
        fail(operation, "the dtype must be f32, f16, bf16 or u8, not {}", name_of(options.dtype));
    }
    Expr result = x / range;
    if (!options.mean.empty()) {
        result = result - per_channel("mean", options.mean, x.shape().channels);
    }
    return options.std.empty() ? result : result / per_channel("std", options.std, x.shape().channels);
}

Expr tensor_of(const Expr& first, std::span<const Expr> list, Size size, const TensorOptions& options) {
    const int channels = ops::resizable(operation, first).shape.channels;
    if (channels == 2 || channels > 4) {
        fail(operation, "it needs 1, 3 or 4 channels (grey, RGB or RGBA), not {}", channels);
    }
    const DType dtype = first.dtype();
    const double range = ops::required_range(operation, first, first, options.data_range);
    const Like like = options.like.value_or(options.fit == Fit::letterbox ? Like::opencv : Like::pillow);
    const ResizeOptions how{options.filter, like, options.antialias};
    const ir::Fitting fitting = fitting_of(operation, size, options.fit, options.short_side);
    Expr x = ops::resized(operation, first, {fitting, how, pad_of(dtype, range, options), list, options.boxes});
    if (!is_float(dtype) && like != Like::torch && x.dtype() != dtype) {
        x = cast(x, dtype);
    }
    if (channels == 4 || (channels == 3 && options.swap_rb)) {
        x = merge({channel(x, options.swap_rb ? 2 : 0), channel(x, 1), channel(x, options.swap_rb ? 0 : 2)});
    }
    x = scaled(x, range, options);
    return x.dtype() == options.dtype ? x : cast(x, options.dtype);
}

}  // namespace

Expr to_tensor(const Expr& images, Size size, const TensorOptions& options) {
    return tensor_of(images, {}, size, options);
}

Expr to_tensor(std::span<const Expr> images, Size size, const TensorOptions& options) {
    if (images.empty()) {
        fail(operation, "the list of images is empty");
    }
    const graph::Node& first = ops::resizable(operation, images.front());
    for (std::size_t i = 0; i < images.size(); ++i) {
        const graph::Node& node = ops::resizable(operation, images[i]);
        if (node.shape.batch != 1) {
            fail(operation, "a list holds single images, but image {} is a batch of {}", i, node.shape.batch);
        }
        if (node.form.dtype != first.form.dtype || node.shape.channels != first.shape.channels) {
            fail(operation,
                 "the images must have one dtype and channel count, but image 0 has {} channels of {} and image {} has "
                 "{} of {}",
                 first.shape.channels, name_of(first.form.dtype), i, node.shape.channels, name_of(node.form.dtype));
        }
        if (node.device != first.device) {
            fail(operation, "the images are on different devices: image 0 on {} and image {} on {}",
                 name_of(first.device), i, name_of(node.device));
        }
    }
    return tensor_of(images.front(), images, size, options);
}

Preset preset(std::string_view name) {
    if (name == "imagenet") {
        return {{224, 224},
                {.fit = Fit::crop, .short_side = 256, .mean = {0.485, 0.456, 0.406}, .std = {0.229, 0.224, 0.225}}};
    }
    if (name == "clip") {
        return {{224, 224},
                {.fit = Fit::crop,
                 .mean = {0.48145466, 0.4578275, 0.40821073},
                 .std = {0.26862954, 0.26130258, 0.27577711},
                 .filter = Filter::bicubic}};
    }
    if (name != "yolo") {
        fail("preset", "there is no preset \"{}\", only imagenet, clip and yolo", name);
    }
    return {{640, 640}, {.fit = Fit::letterbox}};
}

Placement placement(Size source, Size size, Fit fit, std::optional<std::int64_t> short_side) {
    ops::check_size("placement", "the source's size", source);
    const auto [horizontal, vertical] = fitting_of("placement", size, fit, short_side)
                                            .place(static_cast<int>(source.height), static_cast<int>(source.width));
    return {source, {vertical.length, horizontal.length}, horizontal.start, vertical.start};
}

Point Placement::to_source(Point point) const {
    const auto back = [](double at, std::int64_t start, std::int64_t side, std::int64_t length) {
        return (at - static_cast<double>(start)) * static_cast<double>(side) / static_cast<double>(length);
    };
    return {back(point.x, left, source.width, resized.width), back(point.y, top, source.height, resized.height)};
}

Expr Placement::to_source(const Expr& boxes, BoxFormat format) const {
    const bool in_rows = ops::box_layout("to_source", boxes) == ops::BoxLayout::rows;
    const auto back = [&](int index, std::int64_t start, std::int64_t side, std::int64_t length) {
        const Expr at = in_rows ? crop(boxes, {index, 0, 1, boxes.shape().height}) : channel(boxes, index);
        const double offset = index < 2 || format == BoxFormat::xyxy ? static_cast<double>(start) : 0;
        return (at - offset) * static_cast<double>(side) / static_cast<double>(length);
    };
    return merge({back(0, left, source.width, resized.width), back(1, top, source.height, resized.height),
                  back(2, left, source.width, resized.width), back(3, top, source.height, resized.height)});
}

}  // namespace pixfuse
