#include "pixfuse/layout.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "graph/layout.hpp"
#include "graph/pointwise.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

using graph::Node;

/// Whether `dtype` can take a number or a statistic. Halves hold few whole numbers.
bool holds(DType dtype, const Node& node) {
    if (node.is_integer() && (dtype == DType::f16 || dtype == DType::bf16)) {
        const int limit = dtype == DType::f16 ? 1 << 11 : 1 << 8;
        return graph::Range{-limit, limit}.holds(node.range);
    }
    return !graph::saturates(node, dtype);
}

/// Images of one dtype keep it, and so their bits, if it suits the numbers too. Otherwise it is the type of `where`.
DType common_dtype(std::span<const Expr> parts) {
    const Node& widest = *std::ranges::max(parts, {}, [](const Expr& part) { return part.node()->form.extent; }).node();
    const DType shared = widest.form.dtype;
    const auto suits = [&](const Expr& part) {
        const Node& node = *part.node();
        return node.form.dtype == shared || (node.form.extent < widest.form.extent && holds(shared, node));
    };
    if (std::ranges::all_of(parts, suits)) {
        return shared;
    }
    graph::Range range = widest.range;
    DType real = graph::float_type({&widest});
    bool integers = true;
    for (const Expr& part : parts) {
        const Node& node = graph::operand("merge", part);
        range = unite(range, node.range);
        real = std::max(real, graph::float_type({&widest, &node}));
        integers = integers && node.is_integer();
    }
    return integers ? narrowest(range) : real;
}

}  // namespace

Expr crop(const Expr& x, Box box) {
    return graph::reindex("crop", x, Reindex::crop(graph::node_of("crop", x).shape, box));
}

Expr flip(const Expr& x, Flip flip) {
    return graph::reindex("flip", x, Reindex::flip(graph::node_of("flip", x).shape, flip));
}

Expr transpose(const Expr& x) {
    return graph::reindex("transpose", x, Reindex::transpose(graph::node_of("transpose", x).shape));
}

Expr subsample(const Expr& x, Size step) {
    return graph::reindex("subsample", x,
                          Reindex::subsample(graph::node_of("subsample", x).shape, step.height, step.width));
}

Expr channel(const Expr& x, int index) { return graph::channel(x, index); }

Expr merge(std::span<const Expr> parts) {
    std::int64_t channels = 0;
    for (const Expr& part : parts) {
        channels += graph::node_of("merge", part).shape.channels;
    }
    if (channels < 1 || channels > max_channels) {
        fail("merge", "an image has 1 to {} channels, but the parts have {}", max_channels, channels);
    }
    const DType dtype = common_dtype(parts);
    Expr merged;
    for (const Expr& part : parts) {
        const Expr next = part.dtype() == dtype ? part : graph::cast("merge", part, dtype);
        merged = merged.has_value() ? graph::concatenate(merged, next) : next;
    }
    return merged;
}

Expr gray(const Expr& x, ColorOrder order) {
    const Node& node = graph::operand("gray", x);
    if (node.shape.channels > 4) {
        fail("gray", "it needs 1 to 4 channels (grey or RGB, with or without alpha), not {}", node.shape.channels);
    }
    if (node.shape.channels < 3) {
        return channel(x, 0);
    }
    const auto weigh = [&](auto red, auto green, auto blue) {
        return channel(x, order == ColorOrder::rgb ? 0 : 2) * graph::constant(red) +
               channel(x, 1) * graph::constant(green) +
               channel(x, order == ColorOrder::rgb ? 2 : 0) * graph::constant(blue);
    };
    if (!node.is_integer() || size_of(node.form.dtype) == 8) {
        return cast(weigh(0.299, 0.587, 0.114), node.form.dtype);
    }
    // The weights in units of 2^-15, as OpenCV rounds them.
    const Expr scaled = weigh(std::int64_t{9798}, std::int64_t{19235}, std::int64_t{3735});
    return cast(graph::shift_right("gray", scaled + graph::constant(std::int64_t{1} << 14), 15), node.form.dtype);
}

}  // namespace pixfuse
