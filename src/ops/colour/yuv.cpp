#include "ops/colour/yuv.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"
#include "ops/filters/taps.hpp"
#include "pixfuse/filters/neighbors.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {

using enum YuvFormat;

ops::YuvLayout::YuvLayout(std::string_view operation, YuvFormat format)
    : planes(format == yuyv || format == uyvy                     ? 1
             : format == nv12 || format == nv21 || format == p010 ? 2
                                                                  : 3),
      halves_width(format != i444),
      halves_height(format != i444 && planes != 1),
      is_swapped(format == nv21 || format == yv12 || format == uyvy),
      bits(format == p010 || format == i010 ? 10 : 8),
      shift(format == p010 ? 6 : 0) {
    if (format > i010) {
        fail(operation,
             "the format must be nv12, nv21, i420, yv12, yuyv, uyvy, i444, p010 or i010, but it is number {}",
             static_cast<int>(format));
    }
}

ops::YuvLevels::YuvLevels(std::string_view operation, YuvMatrix matrix, YuvRange range, int bits) {
    constexpr std::array<std::array<double, 2>, 3> shares{{{0.299, 0.114}, {0.2126, 0.0722}, {0.2627, 0.0593}}};
    if (matrix > YuvMatrix::bt2020 || range > YuvRange::full) {
        fail(operation,
             "the matrix must be bt601, bt709 or bt2020, and the range limited or full, but they are numbers {} and {}",
             static_cast<int>(matrix), static_cast<int>(range));
    }
    const int unit = 1 << (bits - 8);
    const bool full = range == YuvRange::full;
    red = shares.at(static_cast<std::size_t>(matrix))[0];
    blue = shares.at(static_cast<std::size_t>(matrix))[1];
    black = full ? 0 : 16 * unit;
    middle = 128 * unit;
    white = 256 * unit - 1;
    luma_step = full ? 1 : static_cast<double>(white) / (219 * unit);
    chroma_step = full ? 1 : static_cast<double>(white) / (224 * unit);
}

std::vector<Expr> to_yuv(const Expr& rgb, YuvFormat format, YuvMatrix matrix, YuvRange range) {
    using graph::constant;
    const ops::YuvLayout layout("to_yuv", format);
    const ops::YuvLevels levels("to_yuv", matrix, range, layout.bits);
    const graph::Node& node = graph::image_operand("to_yuv", rgb);
    if (node.form.dtype != layout.dtype() || (node.shape.channels != 3 && node.shape.channels != 4)) {
        fail("to_yuv",
             "this format needs 3 or 4 channels of {} from 0 to {}, but the image has {} of {}: `cast` changes the "
             "dtype",
             name_of(layout.dtype()), levels.white, node.shape.channels, name_of(node.form.dtype));
    }
    if (layout.planes == 1 && node.shape.width % 2 != 0) {
        fail("to_yuv", "this format needs an even width, but the image is {} wide", node.shape.width);
    }
    const Expr clamped = layout.bits == 8 ? rgb : minimum(rgb, constant(levels.white));

    // From the sums of 2^`added` pixels. Green takes up the rounding of the weights, so that greys stay grey.
    const auto mixed = [&](const Expr& x, int added, double red, double blue, double total, std::int64_t offset) {
        constexpr int bits = 15;
        const auto fixed = [](double weight) {
            return static_cast<std::int64_t>(std::llround(std::ldexp(weight, bits)));
        };
        const Expr sum = channel(x, 0) * constant(fixed(red)) +
                         channel(x, 1) * constant(fixed(total) - fixed(red) - fixed(blue)) +
                         channel(x, 2) * constant(fixed(blue)) + constant(offset << (bits + added));
        const Expr sample = ops::scaled_down("to_yuv", sum, bits + added, layout.dtype());
        return layout.bits == 8 ? sample : cast(minimum(sample, constant(levels.white)) << layout.shift, DType::u16);
    };
    const Expr y = mixed(clamped, 0, levels.red / levels.luma_step, levels.blue / levels.luma_step,
                         1 / levels.luma_step, levels.black);

    const Size step{layout.halves_height ? 2 : 1, layout.halves_width ? 2 : 1};
    const auto pairs = [](std::int64_t count) {
        return ops::Line{count == 2 ? std::vector<double>{0, 1, 1} : std::vector<double>{1}};
    };
    const Expr sums = layout.halves_width ? ops::separable("to_yuv", clamped, pairs(step.height), pairs(step.width),
                                                           ops::Weights::fixed, ir::Border::edge)
                                          : clamped;
    const auto added = static_cast<int>(step.height + step.width - 2);
    const double half = 0.5 / levels.chroma_step;
    Expr u = mixed(sums, added, -half * levels.red / (1 - levels.blue), half, 0, levels.middle);
    Expr v = mixed(sums, added, half, -half * levels.blue / (1 - levels.red), 0, levels.middle);

    if (layout.planes == 1) {
        const Expr chroma = where(graph::coordinate(node, graph::Axis::x, DType::u8) & constant(std::int64_t{1}),
                                  neighbor(v, 0, -1), u);
        return {layout.is_swapped ? merge({chroma, y}) : merge({y, chroma})};
    }
    if (layout.is_swapped) {
        std::swap(u, v);
    }
    return layout.planes == 2 ? std::vector{y, subsample(merge({u, v}), step)}
                              : std::vector{y, subsample(u, step), subsample(v, step)};
}

}  // namespace pixfuse
