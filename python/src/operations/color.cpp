// Colour spaces, mosaics and video frames.

#include "pixfuse/color.hpp"

#include "binding/operation.hpp"
#include "module.hpp"
#include "operations/filter_parameters.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

/// An operand, or a number for each channel.
struct Bound : Expr {};

}  // namespace

template <>
struct Parameter<Bound> {
    using Given = Annotated<"pixfuse._types.Bound">;
    static Bound read(Call& call, nb::handle object, const char* name) {
        return {is_sequence(object) ? merge(read_parts(call, object, name)) : call.operand(object, name)};
    }
};

// clang-format off
template <> struct Parameter<ColorSpace>
    : Plain<"typing.Literal['rgb', 'bgr', 'rgba', 'bgra', 'gray', 'hsv', 'lab', 'ycrcb', 'yuv']",
            read_enum<ColorSpace::rgb, "rgb", "bgr", "rgba", "bgra", "gray", "hsv", "lab", "ycrcb", "yuv">> {};
template <> struct Parameter<BayerPattern>
    : Plain<"typing.Literal['rggb', 'bggr', 'grbg', 'gbrg']",
            read_enum<BayerPattern::rggb, "rggb", "bggr", "grbg", "gbrg">> {};
template <> struct Parameter<Demosaic>
    : Plain<"typing.Literal['bilinear', 'malvar']", read_enum<Demosaic::bilinear, "bilinear", "malvar">> {};
// clang-format on

void bind_color(nb::module_& m) {
    define(
        m, "convert_color", Yields::one_channel,
        +[](const Input& x, ColorSpace source, ColorSpace target) { return convert_color(x, source, target); },
        R"(Convert between colour spaces, keeping the dtype, with the scales of `cv2.cvtColor`.

RGB is from 0 to 255 in uint8, to 65535 in uint16, and to 1 in floats. In uint8 a hue is under 180, and Lab is
L * 255 / 100, a + 128 and b + 128. "hsv" and "lab" take no uint16. For video frames, see `yuv` and `to_yuv`.)",
        "x"_a, "source"_a, "target"_a, nb::kw_only());
    define(
        m, "color_matrix", Yields::channels,
        +[](const Input& x, const Matrix& matrix, const std::optional<std::vector<double>>& offset) {
            return color_matrix(x, matrix, offset.value_or(std::vector<double>()));
        },
        "`matrix @ pixel + offset`, as floats, with a channel for each row. New values compile nothing.", "x"_a,
        "matrix"_a, nb::kw_only(), "offset"_a = nb::none());
    define(
        m, "in_range", Yields::one_channel,
        +[](const Input& x, const Bound& low, const Bound& high) { return in_range(x, low, high); },
        "Whether every channel lies from `low` to `high`, both included. Each may be a number for each channel.", "x"_a,
        "low"_a, "high"_a, nb::kw_only());
    define(
        m, "demosaic", Yields::channels,
        +[](const Input& raw, BayerPattern pattern, Demosaic method) { return demosaic(raw, pattern, method); },
        R"(RGB from a Bayer mosaic, in its dtype.

Parameters
----------
pattern : {"rggb", "bggr", "grbg", "gbrg"}
    The sensor's top left 2 x 2 pixels. OpenCV calls "rggb" BayerBG.
method : {"bilinear", "malvar"}
    "bilinear" equals OpenCV's. The 5 x 5 filters of Malvar, He and Cutler are sharper.)",
        "raw"_a, "pattern"_a, "method"_a = "bilinear", nb::kw_only());
    define(
        m, "to_yuv", Yields::one_channel,
        +[](const Input& x, YuvFormat format, YuvMatrix matrix, YuvRange range) {
            return to_yuv(x, format, matrix, range);
        },
        R"(A tuple of the planes of a video frame, as `yuv` takes them, in one pass.

`x` is RGB: uint8, or uint16 up to 1023 for "p010" and "i010". Each chroma sample is that of the mean of its pixels.)",
        "x"_a, "format"_a, "matrix"_a, "range"_a, nb::kw_only());
}

}  // namespace pixfuse::python
