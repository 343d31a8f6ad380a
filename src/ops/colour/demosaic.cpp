#include "base/fail.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"
#include "ops/filters/taps.hpp"
#include "pixfuse/color.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace {

constexpr std::string_view name = "demosaic";

/// What a pixel's missing colours would be, if their samples lay in each of the four ways about it.
struct Estimates {
    Expr cross;
    Expr horizontal;
    Expr vertical;
    Expr diagonal;
};

/// Reflecting keeps each sample's colour.
Expr filtered(const Expr& raw, WindowSize size, std::vector<double> weights, int bits) {
    const Expr sum =
        ops::weighted(name, raw, ops::rectangle(size), std::move(weights), ops::Weights::fixed, ir::Border::reflect);
    return ops::scaled_down(name, sum, bits, raw.dtype());
}

Estimates bilinear(const Expr& raw) {
    return {filtered(raw, 3, {0, 1, 0, 1, 0, 1, 0, 1, 0}, 2), filtered(raw, {1, 3}, {1, 0, 1}, 1),
            filtered(raw, {3, 1}, {1, 0, 1}, 1), filtered(raw, 3, {1, 0, 1, 0, 0, 0, 1, 0, 1}, 2)};
}

/// Each filter is symmetric, so it is given by its weights at the centre, and at distances 1 and 2 along each axis, and
/// on the diagonals.
Estimates malvar(const Expr& raw) {
    const auto filter = [&](double centre, double x1, double x2, double y1, double y2, double corner) {
        // clang-format off
        return filtered(raw, 5, {0,  0,      y2,     0,      0,
                                 0,  corner, y1,     corner, 0,
                                 x2, x1,     centre, x1,     x2,
                                 0,  corner, y1,     corner, 0,
                                 0,  0,      y2,     0,      0}, 4);
        // clang-format on
    };
    return {filter(8, 4, -2, 4, -2, 0), filter(10, 8, -2, 0, 1, -2), filter(10, 0, 1, 8, -2, -2),
            filter(12, 0, -3, 0, -3, 4)};
}

}  // namespace

Expr demosaic(const Expr& raw, BayerPattern pattern, Demosaic method) {
    const graph::Node& node = graph::image_operand(name, raw);
    if (node.shape.channels != 1) {
        fail(name, "a mosaic has 1 channel, but this image has {}", node.shape.channels);
    }
    if (pattern > BayerPattern::gbrg || method > Demosaic::malvar) {
        fail(name,
             "the pattern must be rggb, bggr, grbg or gbrg, and the method bilinear or malvar, but they are numbers {} "
             "and {}",
             static_cast<int>(pattern), static_cast<int>(method));
    }
    const auto [cross, horizontal, vertical, diagonal] = method == Demosaic::bilinear ? bilinear(raw) : malvar(raw);
    const Expr one = graph::constant(std::int64_t{1});
    const Expr row = graph::coordinate(node, graph::Axis::y, DType::u8);
    const Expr odd_row = row & one;
    const Expr odd_place = (graph::coordinate(node, graph::Axis::x, DType::u8) ^ row) & one;
    const auto if_green = [&](const Expr& a, const Expr& b) {
        return pattern <= BayerPattern::bggr ? where(odd_place, a, b) : where(odd_place, b, a);
    };
    const auto if_red_row = [&](const Expr& a, const Expr& b) {
        return pattern == BayerPattern::rggb || pattern == BayerPattern::grbg ? where(odd_row, b, a)
                                                                              : where(odd_row, a, b);
    };
    // Of red and blue, the one that this row has, and the other.
    const Expr own = if_green(horizontal, raw);
    const Expr other = if_green(vertical, diagonal);
    const Expr rgb = cast(merge({if_red_row(own, other), if_green(raw, cross), if_red_row(other, own)}), raw.dtype());
    return method == Demosaic::bilinear ? ops::ranked(name, rgb, ir::Combine::min, {{}}, ir::Border::inner) : rgb;
}

}  // namespace pixfuse
