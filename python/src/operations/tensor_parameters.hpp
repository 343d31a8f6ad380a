#pragma once

// The parameters of resizing, tensors and camera formats.

#include "binding/parameters.hpp"
#include "pixfuse/camera.hpp"
#include "pixfuse/tensor.hpp"

namespace pixfuse::python {

/// One image or batch, or a list of them.
struct Images {
    std::vector<Expr> images;
    bool is_list = false;
};

/// (K, 4) boxes, as the image that an operation works on.
struct BoxRows : Expr {};

/// (K, 4) boxes or (K,) indices that parameterise an operation. They may be on the host when the images are on a GPU.
template <int Columns>
struct Lookup : Expr {};

/// Sets the order of a tensor's axes.
struct TensorLayout {};

Size read_size(nb::handle object, Argument argument);
std::vector<double> read_reals(nb::handle object, Argument argument);
std::string read_text(nb::handle object, Argument argument);
Placement read_placement(nb::handle object, Argument argument);
Images read_images(Call& call, nb::handle object, const char* name);

/// A list or a tuple of rows as a NumPy array; anything else as it is.
nb::object as_rows(nb::handle object, int columns, Argument argument);

template <>
struct Parameter<Images> {
    using Given = Annotated<"pixfuse._types.Images">;
    static constexpr auto read = read_images;
};

template <>
struct Parameter<BoxRows> {
    using Given = Annotated<"pixfuse._types.Rows">;
    static BoxRows read(Call& call, nb::handle object, const char* name) {
        return {call.image(as_rows(object, 4, {call.operation, name}), name)};
    }
};

template <int Columns>
struct Parameter<Lookup<Columns>> {
    using Given = Annotated<"pixfuse._types.Rows">;
    static Lookup<Columns> read(Call& call, nb::handle object, const char* name) {
        return {object.is_none() ? Expr() : call.lookup(as_rows(object, Columns, {call.operation, name}), name)};
    }
};

template <>
struct Parameter<TensorLayout> {
    using Given = Annotated<"typing.Literal['NCHW', 'NHWC']">;
    static TensorLayout read(Call& call, nb::handle object, const char* name) {
        call.yields = read_enum<Yields::nchw, "NCHW", "NHWC">(object, {call.operation, name});
        return {};
    }
};

// clang-format off
template <> struct Parameter<Size> : Plain<"collections.abc.Sequence[int]", read_size> {};
template <> struct Parameter<std::vector<double>> : Plain<"pixfuse._types.Reals", read_reals> {};
template <> struct Parameter<std::string> : Plain<"str", read_text> {};
template <> struct Parameter<Placement> : Plain<"pixfuse._types.Placement", read_placement> {};
template <> struct Parameter<Filter>
    : Plain<"typing.Literal['nearest', 'box', 'bilinear', 'bicubic', 'lanczos', 'area']",
            read_enum<Filter::nearest, "nearest", "box", "bilinear", "bicubic", "lanczos", "area">> {};
template <> struct Parameter<Like>
    : Plain<"typing.Literal['pillow', 'opencv', 'torch', 'pillow13', 'pillow12']",
            read_enum<Like::pillow, "pillow", "opencv", "torch", "pillow13", "pillow12">> {};
template <> struct Parameter<Fit>
    : Plain<"typing.Literal['stretch', 'crop', 'letterbox']",
            read_enum<Fit::stretch, "stretch", "crop", "letterbox">> {};
template <> struct Parameter<BoxFormat>
    : Plain<"typing.Literal['xywh', 'xyxy']", read_enum<BoxFormat::xywh, "xywh", "xyxy">> {};
template <> struct Parameter<YuvFormat>
    : Plain<"typing.Literal['nv12', 'i420', 'yuyv', 'p010', 'nv21', 'yv12', 'uyvy', 'i444', 'i010']",
            read_enum<YuvFormat::nv12, "nv12", "i420", "yuyv", "p010", "nv21", "yv12", "uyvy", "i444", "i010">> {};
template <> struct Parameter<YuvMatrix>
    : Plain<"typing.Literal['bt601', 'bt709', 'bt2020']", read_enum<YuvMatrix::bt601, "bt601", "bt709", "bt2020">> {};
template <> struct Parameter<YuvRange>
    : Plain<"typing.Literal['limited', 'full']", read_enum<YuvRange::limited, "limited", "full">> {};
template <> struct Parameter<PackedFormat>
    : Plain<"typing.Literal['mono12p', 'mono12_packed']",
            read_enum<PackedFormat::mono12p, "mono12p", "mono12_packed">> {};
// clang-format on

}  // namespace pixfuse::python
