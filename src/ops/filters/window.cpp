#include "ops/filters/window.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "graph/neighbourhood.hpp"
#include "graph/pointwise.hpp"
#include "graph/reduction.hpp"
#include "ops/statistics/data_range.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse {
namespace ops {

Expr windowed(std::string_view operation, const Expr& x, const ir::WindowSpec& window, Windows which,
              ir::WindowPart part) {
    const bool whole = which == Windows::whole;
    const graph::Node& node = graph::image_operand(operation, x);
    const auto [height, width] = window.size;
    check_window(operation, window.size, max_window_side, true);
    const Shape& shape = node.shape;
    if (whole && (shape.height < height || shape.width < width)) {
        fail(operation, "the images must be no smaller than the {} x {} window, but they are {} high and {} wide",
             height, width, shape.height, shape.width);
    }
    const DType result = graph::float_type({&node});
    const bool exact =
        window.weighting == ir::Weighting::none && node.is_integer() && size_of(narrowest(node.range)) <= 2;
    const DType samples = exact ? narrowest(node.range) : result;
    return graph::window(operation, window, x,
                         {.operand_dtype = samples,
                          .dtype = result,
                          .batch = shape.batch,
                          .height = shape.height - (whole ? height - 1 : 0),
                          .width = shape.width - (whole ? width - 1 : 0),
                          .part = part});
}

namespace {

/// The window stage itself only reflects. Any other border is added first, unless there are no pixels to give it to.
bool reflects(const Expr& x, Outside outside) {
    return outside.border == ir::Border::reflect || x.shape().samples() == 0;
}

Expr with_margins(std::string_view operation, const Expr& x, WindowSize window, Outside outside) {
    const graph::Node& node = graph::image_operand(operation, x);
    check_window(operation, window, max_window_side, true);
    // The result is a float, so the fill may be one too.
    const bool fits = !node.is_integer() ||
                      (outside.fill == std::floor(outside.fill) && std::abs(outside.fill) < 0x1p62 &&
                       graph::range_of(node.form.dtype)
                           .holds({static_cast<std::int64_t>(outside.fill), static_cast<std::int64_t>(outside.fill)}));
    return ranked(operation, fits ? x : cast(x, graph::float_type({&node})), ir::Combine::min,
                  {{-window.height / 2, -window.width / 2}}, outside,
                  Size{node.shape.height + window.height - 1, node.shape.width + window.width - 1});
}

}  // namespace

Expr windowed(std::string_view operation, const Expr& x, const ir::WindowSpec& window, Outside outside) {
    return reflects(x, outside)
               ? windowed(operation, x, window)
               : windowed(operation, with_margins(operation, x, window.size, outside), window, Windows::whole);
}

}  // namespace ops

namespace {

MeanStd<Expr> box_moments(std::string_view operation, const Expr& x, WindowSize window, const BorderOptions& border) {
    graph::image_operand(operation, x);
    const ops::Outside outside(operation, border);
    const ops::Windows which = ops::reflects(x, outside) ? ops::Windows::all : ops::Windows::whole;
    const Expr padded = which == ops::Windows::all ? x : ops::with_margins(operation, x, window, outside);
    return {ops::windowed(operation, padded, {window}, which),
            ops::windowed(operation, padded, {window}, which, ir::window_deviation)};
}

}  // namespace

Expr box_blur(const Expr& x, WindowSize window, const BorderOptions& border) {
    const graph::Node& node = graph::image_operand("box_blur", x);
    ops::check_window("box_blur", window, max_window_side, true);
    const ops::Outside outside("box_blur", border);
    // Past this, running sums are quicker than adding every tap.
    constexpr int longest_added = 9;
    if (!node.is_integer() || size_of(node.form.dtype) > 2 || std::max(window.height, window.width) > longest_added ||
        outside.fill != 0 || node.shape.channels > 4) {
        return ops::windowed("box_blur", x, {window}, outside);
    }
    const auto ones = [](int side) { return ops::Line{std::vector<double>(side, 1)}; };
    const Expr sum =
        cast(ops::separable("box_blur", x, ones(window.height), ones(window.width), ops::Weights::fixed, outside),
             DType::f32);
    // The reciprocal in two parts gives a whole mean exactly, as a division would.
    const double share = 1.0 / (window.height * window.width);
    const double high = static_cast<float>(share);
    return fma(sum, graph::constant(high), sum * graph::constant(share - high));
}

MeanStd<Expr> local_mean_std(const Expr& x, WindowSize window, const BorderOptions& border) {
    return box_moments("local_mean_std", x, window, border);
}

Expr sauvola(const Expr& x, WindowSize window, double k, const SauvolaOptions& options) {
    const auto [mean, deviation] = box_moments("sauvola", x, window, {options.border, options.fill});
    if (!std::isfinite(k)) {
        fail("sauvola", "k must be finite, not {}", k);
    }
    return mean * fma(deviation, 2 * k / ops::required_range("sauvola", x, x, options.data_range), 1 - k);
}

}  // namespace pixfuse
