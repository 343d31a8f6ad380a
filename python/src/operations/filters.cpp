// Neighbours, filters and morphology.

#include "binding/operation.hpp"
#include "module.hpp"
#include "operations/filter_parameters.hpp"
#include "pixfuse/filters/morphology.hpp"
#include "pixfuse/filters/nonlinear.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

/// A line of weights. OpenCV's are columns of one, so those are taken too.
struct WeightLine : std::vector<double> {};

WeightLine read_line(nb::handle object, Argument argument) {
    const bool is_matrix = nb::hasattr(object, "ndim") && nb::cast<int>(object.attr("ndim")) == 2;
    if (!is_matrix) {
        return {read_reals(object, argument)};
    }
    Matrix matrix = read_matrix(object, argument);
    if (matrix.rows != 1 && matrix.columns != 1) {
        argument.bad_value("must be one line of weights, but is {} x {}", matrix.rows, matrix.columns);
    }
    return {std::move(matrix.values)};
}

Footprint read_footprint(nb::handle object, Argument argument) {
    const bool has_rows = is_sequence(object)
                              ? nb::len(object) == 0 || !PyIndex_Check(nb::object(object[nb::int_(0)]).ptr()) ||
                                    nb::hasattr(object[nb::int_(0)], "__len__")
                              : nb::hasattr(object, "ndim") && nb::cast<int>(object.attr("ndim")) != 0;
    return has_rows ? Footprint(read_matrix(object, argument)) : Footprint(read_window(object, argument));
}

Margins read_margins(nb::handle object, Argument argument) {
    if (PyIndex_Check(object.ptr()) != 0 && !nb::hasattr(object, "__len__")) {
        const int all = read_int(object, argument);
        return {all, all, all, all};
    }
    const nb::tuple sides = read_fields(object, 4, "one number or (top, bottom, left, right)", argument);
    return {read_int(sides[0], argument), read_int(sides[1], argument), read_int(sides[2], argument),
            read_int(sides[3], argument)};
}

}  // namespace

// clang-format off
template <> struct Parameter<WeightLine> : Plain<"pixfuse._types.Reals", read_line> {};
template <> struct Parameter<Footprint> : Plain<"pixfuse._types.Footprint", read_footprint> {};
template <> struct Parameter<Margins> : Plain<"int | tuple[int, int, int, int]", read_margins> {};
// clang-format on

namespace {

void bind_neighbors(nb::module_& m) {
    define(
        m, "neighbor", Yields::same,
        +[](const Input& x, int dy, int dx, Border border, double fill) { return neighbor(x, dy, dx, {border, fill}); },
        R"(The image whose pixel (y, x) is the one at (y + dy, x + dx).

In an expression, near neighbours are read in the same pass as the work around them, and what they read is computed once
for each pixel. `border` and `fill` are as for `box_blur`.)",
        "x"_a, "dy"_a, "dx"_a, nb::kw_only(), "border"_a = "reflect", "fill"_a = 0);
    define(
        m, "coordinates", Yields::one_channel, +[](const Input& like) { return coordinates(like); },
        "The column `x` and the row `y` of each pixel of `like`, as int32. In an expression they take no memory.",
        "like"_a, nb::kw_only());
    define(
        m, "pad", Yields::same,
        +[](const Input& x, Margins margins, Border border, double fill) { return pad(x, margins, {border, fill}); },
        "The image with margins of (top, bottom, left, right), or of one number on every side, as from `numpy.pad`.",
        "x"_a, "margins"_a, nb::kw_only(), "border"_a = "constant", "fill"_a = 0);
    define(
        m, "subsample", Yields::same,
        +[](const Input& x, WindowSize step) { return subsample(x, {step.height, step.width}); },
        "Every `step`th row and column from the first, like `x[::step, ::step]`. `step` may be (rows, columns).", "x"_a,
        "step"_a, nb::kw_only());
}

void bind_linear(nb::module_& m) {
    define(
        m, "filter2d", Yields::same,
        +[](const Input& x, const Matrix& kernel, Border border, double fill) {
            return filter2d(x, kernel, {border, fill});
        },
        R"(The weighted sum of the pixels around each pixel, as floats. New weights compile nothing.

Parameters
----------
kernel : 2-D array or rows of numbers
    With sides from 1 to 255. As in OpenCV it is not flipped, and (rows // 2, columns // 2) falls on the pixel.)",
        "x"_a, "kernel"_a, nb::kw_only(), "border"_a = "reflect", "fill"_a = 0);
    define(
        m, "separable_filter", Yields::same,
        +[](const Input& x, const WeightLine& row, const WeightLine& column, Border border, double fill) {
            return separable_filter(x, row, column, {border, fill});
        },
        "`filter2d` with the product of a row and a column of weights, in the time of their sum.", "x"_a, "row"_a,
        "column"_a, nb::kw_only(), "border"_a = "reflect", "fill"_a = 0);
    define(
        m, "sobel", Yields::same,
        +[](const Input& x, int size, Border border, double fill) { return sobel(x, size, {border, fill}); },
        "Sobel's derivatives `dx` and `dy`, unscaled, for a `size` of 1, 3, 5 or 7. Integers give exact integers.",
        "x"_a, "size"_a = 3, nb::kw_only(), "border"_a = "reflect", "fill"_a = 0);
    define(
        m, "scharr", Yields::same,
        +[](const Input& x, Border border, double fill) { return scharr(x, {border, fill}); },
        "As `sobel`, with the weights 3, 10, 3 across each difference.", "x"_a, nb::kw_only(), "border"_a = "reflect",
        "fill"_a = 0);
    define(
        m, "laplacian", Yields::same,
        +[](const Input& x, int size, Border border, double fill) { return laplacian(x, size, {border, fill}); },
        "The sum of Sobel's second derivatives. A `size` of 1 takes the four nearest pixels, less four times the "
        "centre.",
        "x"_a, "size"_a = 1, nb::kw_only(), "border"_a = "reflect", "fill"_a = 0);
    define(
        m, "pyr_down", Yields::same,
        +[](const Input& x, Border border, double fill) { return pyr_down(x, {border, fill}); },
        "Blur, and keep every other row and column, as `cv2.pyrDown` does. It keeps the dtype.", "x"_a, nb::kw_only(),
        "border"_a = "reflect", "fill"_a = 0);
    define(
        m, "pyr_up", Yields::same, +[](const Input& x) { return pyr_up(x); },
        "Double each side and blur, as `cv2.pyrUp` does. It keeps the dtype.", "x"_a, nb::kw_only());
}

template <Expr (*Function)(const Expr&, const Footprint&)>
void bind_morphology(nb::module_& m, const char* name, const char* doc) {
    define(
        m, name, Yields::same, +[](const Input& x, const Footprint& window) { return Function(x, window); }, doc, "x"_a,
        "window"_a, nb::kw_only());
}

}  // namespace

void bind_filters(nb::module_& m) {
    bind_neighbors(m);
    bind_linear(m);
    define(
        m, "median_blur", Yields::same,
        +[](const Input& x, WindowSize window, Border border, double fill) {
            return median_blur(x, window, {border, fill});
        },
        "The median of each window, whose sides are odd and up to 15. It keeps the dtype, and has OpenCV's border.",
        "x"_a, "window"_a, nb::kw_only(), "border"_a = "edge", "fill"_a = 0);
    define(
        m, "bilateral", Yields::same,
        +[](const Input& x, int window, double sigma_color, double sigma_space, Border border, double fill) {
            return bilateral(x, window, sigma_color, sigma_space, {border, fill});
        },
        R"(A mean that keeps edges, as `cv2.bilateralFilter` gives, but as floats.

Parameters
----------
window : int
    The diameter of the pixels that count. It is odd, up to 9.
sigma_color, sigma_space : float
    Of the Gaussians of a pixel's difference, summed over 1 to 4 channels, and of its distance.)",
        "x"_a, "window"_a, "sigma_color"_a, "sigma_space"_a, nb::kw_only(), "border"_a = "reflect", "fill"_a = 0);
    bind_morphology<erode>(m, "erode",
                           R"(The least sample in the window about each pixel. Pixels outside the image are left out.

Parameters
----------
window : int, (height, width) or 2-D array
    A rectangle, whose cost hardly grows with its size, or the pixels where an array is not zero. Sides are from 1 to
    255, and (rows // 2, columns // 2) lies on the pixel, as in OpenCV.)");
    bind_morphology<dilate>(m, "dilate",
                            "The greatest sample in the window, which is as for `erode` and is not mirrored.");
    bind_morphology<opening>(m, "opening", "`dilate` of `erode`, which removes bright specks.");
    bind_morphology<closing>(m, "closing", "`erode` of `dilate`, which fills dark specks.");
}

}  // namespace pixfuse::python
