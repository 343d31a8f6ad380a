// Resizing, network tensors and camera formats.

#include "binding/operation.hpp"
#include "module.hpp"
#include "operations/tensor_parameters.hpp"
#include "pixfuse/tensor_settings.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;
using std::optional;
using Reals = std::vector<double>;

Expr make_tensor(const Images& given, optional<Size> size, const optional<std::string>& preset, optional<Fit> fit,
                 optional<int> short_side, optional<double> pad, const Lookup<4>& boxes, optional<BoxFormat> box_format,
                 const Lookup<1>& box_image, const optional<Reals>& mean, const optional<Reals>& std,
                 optional<double> data_range, bool swap_rb, optional<Filter> filter, optional<Like> like,
                 bool antialias, TensorLayout /*layout*/, optional<DType> dtype) {
    Preset chosen = resolve({preset, size, fit, short_side, pad, mean.value_or(Reals{}), std.value_or(Reals{}),
                             data_range, swap_rb, dtype.value_or(DType::f32), filter, like, antialias});
    chosen.options.boxes = {boxes, box_format, box_image};
    return given.is_list ? to_tensor(given.images, chosen.size, chosen.options)
                         : to_tensor(given.images.front(), chosen.size, chosen.options);
}

Expr map_to_source(const BoxRows& boxes, const Placement& where, optional<BoxFormat> format) {
    if (!format && is_float(boxes.dtype())) {
        Argument{"to_source", "box_format"}.bad_value(
            R"(is required for float boxes: "xyxy", as most detectors give them, or "xywh")");
    }
    return where.to_source(boxes, format.value_or(BoxFormat::xywh));
}

template <class T>
using Given = const typename Parameter<T>::Given&;

Annotated<"pixfuse._types.Placement"> place(Given<Size> source_size, Given<Size> size, Given<Fit> fit,
                                            Given<int> short_side, Given<std::string> preset) {
    Call call("placement", nb::none());
    const Preset chosen =
        resolve({.preset = Parameter<optional<std::string>>::read(call, preset.object, "preset"),
                 .size = Parameter<optional<Size>>::read(call, size.object, "size"),
                 .fit = Parameter<optional<Fit>>::read(call, fit.object, "fit"),
                 .short_side = Parameter<optional<int>>::read(call, short_side.object, "short_side")});
    const Placement found = placement(Parameter<Size>::read(call, source_size.object, "source_size"), chosen.size,
                                      chosen.options.fit, chosen.options.short_side);
    const auto named = [&](Size sides) { return record("Size")(sides.height, sides.width); };
    return {record("Placement")(named(found.source), named(found.resized), found.left, found.top)};
}

void bind_cameras(nb::module_& m) {
    const auto decode = +[](const Images& planes, YuvFormat format, YuvMatrix matrix, YuvRange range,
                            optional<DType> dtype) { return yuv(planes.images, format, matrix, range, dtype); };
    define(m, "yuv", Yields::channels, decode,
           R"(An expression for the RGB pixels of a YUV frame, which are decoded wherever they are read.

Parameters
----------
planes : array or sequence of arrays
    With h and w half of H and W, rounded up: Y of (H, W), and for "nv12" and "p010" UV of (h, w, 2) or (h, 2 w), or for
    "i420" U and V of (h, w). Or all in one array of (3 H / 2, W). "yuyv" is one array of (H, W, 2) or (H, 2 W).
    "nv21", "yv12" and "uyvy" are those three in the other order. "i010" is "i420" in the low 10 bits of uint16, and
    "i444" has three planes of (H, W), or one of (3 H, W).
dtype : optional
    By default uint8, or for "p010" and "i010" uint16 from 0 to 1023. A float keeps the fractions.)",
           "planes"_a, "format"_a, "matrix"_a, "range"_a, nb::kw_only(), "dtype"_a = nb::none())
        .always_lazy = true;
    const auto widen = +[](const Input& bytes, PackedFormat format, int width) { return unpack(bytes, format, width); };
    define(m, "unpack", Yields::same, widen,
           R"(An expression for 12-bit pixels, as uint16, of which two are packed in three bytes.

Parameters
----------
bytes : array
    uint8, with a row of at least (3 * width + 1) // 2 for each row of pixels.)",
           "bytes"_a, "format"_a, "width"_a, nb::kw_only())
        .always_lazy = true;
}

}  // namespace

void bind_tensors(nb::module_& m) {
    bind_cameras(m);
    const auto resample = +[](const Input& x, Size size, Filter filter, Like like, bool antialias) {
        return resize(x, size, {filter, like, antialias});
    };
    define(
        m, "resize", Yields::same, resample,
        R"(Resize by the rules of another library, keeping the dtype. For uint8 it equals Pillow's or OpenCV's result.

Parameters
----------
size : (height, width)
filter : str
    Pillow has "nearest", "box", "bilinear", "bicubic" and "lanczos"; OpenCV "nearest", "bilinear" and "area"; and
    PyTorch "nearest", "bilinear" and "bicubic".
like : {"pillow", "opencv", "torch", "pillow12", "pillow13"}
    "pillow" follows the current Pillow, 13, and a number pins a release. Pillow 12 rounds differently where the height
    shrinks much more than the width.
antialias : bool
    PyTorch's argument of that name.)",
        "x"_a, "size"_a, "filter"_a = "bilinear", "like"_a = "pillow", nb::kw_only(), "antialias"_a = false);

    define(m, "to_tensor", Yields::nchw, make_tensor,
           R"(A network's input, (N, C, height, width), of `(resized / data_range - mean) / std`, in one pass.

Parameters
----------
images : array, expression or list of them
    An image, a batch, or a list of images of any sizes, with 1, 3 or 4 channels. Alpha is dropped.
size : (height, width)
    Required unless there is a preset.
preset : {"imagenet", "clip", "yolo"}, optional
    Supplies the arguments that are left out.
fit : {"stretch", "crop", "letterbox"}, optional
    "stretch" by default. "crop" resizes the short side to `short_side`, and takes the centre.
pad : float, optional
    What the image does not cover, in its own units: 114 / 255 of `data_range` for "letterbox", and otherwise 0.
boxes : (K, 4) array or list, optional
    Each box becomes one item. They are on the host or the images' device, and are clipped to the image.
box_format : {"xywh", "xyxy"}, optional
    Required for floats, and "xywh" by default for integers.
box_image : (K,) array or list, optional
    Which image each box is of. Required if there are several.
mean, std : float or sequence of floats, optional
    In the order of the tensor's channels.
data_range : float, optional
    255 for uint8, and required otherwise.
swap_rb : bool
    Exchange the first and third channels, as from BGR to RGB.
filter, like, antialias : optional
    As for `resize`. `like` is "opencv" by default for "letterbox", and otherwise "pillow".
out_layout : {"NCHW", "NHWC"}
    The result's axes. `layout` describes only the images.
dtype : optional
    float32, float16, bfloat16, or uint8 for pixels from 0 to 255.)",
           "images"_a, "size"_a = nb::none(), nb::kw_only(), "preset"_a = nb::none(), "fit"_a = nb::none(),
           "short_side"_a = nb::none(), "pad"_a = nb::none(), "boxes"_a = nb::none(), "box_format"_a = nb::none(),
           "box_image"_a = nb::none(), "mean"_a = nb::none(), "std"_a = nb::none(), "data_range"_a = nb::none(),
           "swap_rb"_a = false, "filter"_a = nb::none(), "like"_a = nb::none(), "antialias"_a = false,
           "out_layout"_a = "NCHW", "dtype"_a = nb::none());

    m.def("placement", place, "source_size"_a, "size"_a = nb::none(), "fit"_a = nb::none(), nb::kw_only(),
          "short_side"_a = nb::none(), "preset"_a = nb::none(),
          "Where `to_tensor`, given the same arguments, puts an image of `source_size`, which is (height, width).");
    define(m, "_to_source", Yields::boxes, map_to_source, "Implements `Placement.to_source`.", "boxes"_a, "placement"_a,
           "box_format"_a = nb::none(), nb::kw_only())
        .name = "to_source";
}

}  // namespace pixfuse::python
