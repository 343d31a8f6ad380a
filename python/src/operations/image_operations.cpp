// Operations that give an image: rearrangements, tables, projections and rescaling.

#include "binding/operation.hpp"
#include "module.hpp"
#include "pixfuse/integral.hpp"
#include "pixfuse/normalize.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

using MaybeDType = std::optional<DType>;

Expr rescale(const Input& x, Rescaling kind, std::optional<Interval> range, std::optional<double> to, const Mask& mask,
             MaybeDType dtype) {
    if (kind == Rescaling::minmax ? to.has_value() : range.has_value()) {
        Argument{"normalize", "kind"}.bad_type(R"("minmax" takes range=, and the norms take to=)");
    }
    return kind == Rescaling::minmax ? normalize(x, range.value_or(Interval{0, 1}), {mask, dtype})
                                     : normalize(x, static_cast<Norm>(kind), to.value_or(1), {mask, dtype});
}

void bind_layout(nb::module_& m) {
    define(
        m, "crop", Yields::same, +[](const Input& x, Box box) { return crop(x, box); },
        "The pixels in `box`, which is (x, y, width, height) and lies wholly inside the image.", "x"_a, "box"_a,
        nb::kw_only());
    define(
        m, "flip", Yields::same, +[](const Input& x, Flip direction) { return flip(x, direction); },
        R"(Mirror the image: "horizontal" swaps left and right, and "vertical" top and bottom.)", "x"_a, "direction"_a,
        nb::kw_only());
    define(
        m, "transpose", Yields::same, +[](const Input& x) { return transpose(x); },
        R"(Rows become columns. A "horizontal" flip of that is a quarter turn clockwise.)", "x"_a, nb::kw_only());
    define(
        m, "channel", Yields::one_channel, +[](const Operand& x, int index) { return channel(x, index); },
        "One channel, counted from 0. Of an (H, W, C) image it is (H, W); other layouts keep an axis of 1.", "x"_a,
        "index"_a, nb::kw_only());
    define(
        m, "merge", Yields::channels, +[](const std::vector<Expr>& parts) { return merge(parts); },
        "The channels of all the parts, in order, in a dtype that holds them all. A number fills a channel.", "parts"_a,
        nb::kw_only());
    define(
        m, "gray", Yields::one_channel, +[](const Input& x, ColorOrder order) { return gray(x, order); },
        "BT.601 luma in the dtype of `x`, leaving out alpha. For uint8 and uint16 it equals OpenCV's `cvtColor`.",
        "x"_a, "order"_a = "rgb", nb::kw_only());
}

void bind_tables(nb::module_& m) {
    define(
        m, "integral", Yields::same,
        +[](const Input& x, MaybeDType dtype, bool wrap) { return integral(x, {dtype, wrap}); },
        R"(The summed-area table, H + 1 by W + 1, whose first row and column are 0.

Parameters
----------
dtype : optional
    uint32, int32, int64, float32 or float64. By default int64 for integers, and float64 for floats.
wrap : bool
    Allow an integer dtype that an image of this size could overflow.)",
        "x"_a, nb::kw_only(), "dtype"_a = nb::none(), "wrap"_a = false);
    define(
        m, "sqr_integral", Yields::same,
        +[](const Input& x, MaybeDType dtype, bool wrap) { return sqr_integral(x, {dtype, wrap}); },
        "The `integral` of the squares. Evaluated together, the two tables come from the same reads.", "x"_a,
        nb::kw_only(), "dtype"_a = nb::none(), "wrap"_a = false);
    define(
        m, "rect_std", Yields::same,
        +[](const Input& sums, const Input& squares, Box box) { return rect_std(sums, squares, box); },
        R"(The population's deviation in a window, at every place where it lies wholly inside the image.

Parameters
----------
sums, squares
    The image's `integral` and `sqr_integral`.
box : (x, y, width, height)
    The first window. The result is float32, H + 1 - y - height by W + 1 - x - width.)",
        "sums"_a, "squares"_a, "box"_a, nb::kw_only());
}

}  // namespace

void bind_image_operations(nb::module_& m) {
    bind_layout(m);
    bind_tables(m);
    define(
        m, "reduce", Yields::same,
        +[](const Input& x, Reduction kind, Over over, const Mask& mask, MaybeDType dtype) {
            return reduce(x, kind, over, {mask, dtype});
        },
        R"(One value for each column or each row.

Parameters
----------
over : {"height", "width"}
    The side that becomes 1: over the height gives a row, and over the width a column.
mask : optional
    Where it selects nothing, a sum is 0 and the others are NaN.
dtype : optional
    By default float64, but a sum of integers is int64, and an extreme with no mask keeps the dtype of `x`.)",
        "x"_a, "kind"_a, "over"_a, nb::kw_only(), "mask"_a = nb::none(), "dtype"_a = nb::none());
    define(m, "normalize", Yields::same, rescale,
           R"(Rescale each image by its own statistics, all channels together.

Parameters
----------
range : (low, high), optional
    For "minmax", what the smallest and largest samples become; (0, 1) by default. A constant image gives `low`.
to : float, optional
    For a norm, what it becomes; 1 by default. An image whose norm is 0 stays 0.
mask : optional
    The statistics come from the selected pixels, and the rest become 0.)",
           "x"_a, "kind"_a, nb::kw_only(), "range"_a = nb::none(), "to"_a = nb::none(), "mask"_a = nb::none(),
           "dtype"_a = nb::none());
}

}  // namespace pixfuse::python
