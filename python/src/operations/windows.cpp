// Functions of the window around each pixel.

#include "pixfuse/windows.hpp"

#include "binding/operation.hpp"
#include "module.hpp"
#include "operations/filter_parameters.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

using MaybeReal = std::optional<double>;

/// Keeps the channel axis of a map whose channels are otherwise averaged.
using MapPerChannel = ChannelFlag<Yields::same, Yields::one_channel>;

enum class GaussianLike : std::uint8_t { opencv };

}  // namespace

// clang-format off
template <> struct Parameter<GaussianLike> : Plain<"typing.Literal['opencv']", read_enum<GaussianLike::opencv, "opencv">> {};
template <> struct Parameter<SsimLike>
    : Plain<"typing.Literal['wang', 'skimage']", read_enum<SsimLike::wang, "wang", "skimage">> {};
// clang-format on

namespace {

void bind_similarity(nb::module_& m) {
    define(
        m, "ssim", Yields::pooled,
        +[](const Input& a, const Input& b, const Mask& mask, MaybeReal range, SsimLike like, PerChannel per_channel) {
            return ssim(a, b, {mask, range, like, per_channel.value});
        },
        R"(The mean structural similarity of the windows that lie wholly inside the image and the mask.

Equal images give exactly 1, and a mask that leaves no window NaN. An image smaller than the window is refused.

Parameters
----------
data_range : float, optional
    The span of possible values: 255 for two uint8 images, and required otherwise (4095 for 12-bit data).
like : {"wang", "skimage"}
    The paper's 11 x 11 Gaussian window, or scikit-image's default 7 x 7 box with the sample's covariance.
per_channel : bool
    Otherwise the channels are averaged.)",
        "a"_a, "b"_a, nb::kw_only(), "mask"_a = nb::none(), "data_range"_a = nb::none(), "like"_a = "wang",
        "per_channel"_a = false);
    define(
        m, "ssim_map", Yields::one_channel,
        +[](const Input& a, const Input& b, const Mask& mask, MaybeReal range, SsimLike like,
            MapPerChannel per_channel) { return ssim_map(a, b, {mask, range, like, per_channel.value}); },
        R"(The `ssim` of each window that lies wholly inside the image, and NaN for those that leave the mask.

It is smaller than the image by 5 pixels on every side, or by 3 like "skimage".)",
        "a"_a, "b"_a, nb::kw_only(), "mask"_a = nb::none(), "data_range"_a = nb::none(), "like"_a = "wang",
        "per_channel"_a = false);
}

}  // namespace

void bind_windows(nb::module_& m) {
    define(
        m, "box_blur", Yields::same,
        +[](const Input& x, WindowSize window, Border border, double fill) {
            return box_blur(x, window, {border, fill});
        },
        R"(The mean of the window about each pixel, as floats. Its cost hardly grows with the window.

Parameters
----------
window : int or (height, width)
    Each side is odd, from 1 to 255.
border : {"reflect", "symmetric", "edge", "wrap", "constant"}
    What lies outside the image, as in `numpy.pad`. The default is OpenCV's too.
fill : float
    The constant.)",
        "x"_a, "window"_a, nb::kw_only(), "border"_a = "reflect", "fill"_a = 0);
    define(
        m, "gaussian_blur", Yields::same,
        +[](const Input& x, double sigma, std::optional<WindowSize> window, std::optional<GaussianLike> like,
            Border border, double fill) {
            return gaussian_blur(x, sigma, {window, like ? std::optional(Like::opencv) : std::nullopt, border, fill});
        },
        R"(A `box_blur` with Gaussian weights. By default the window reaches `round(4 * sigma)` pixels each way, as in SciPy.

Parameters
----------
like : "opencv", optional
    Take the weights and the default window of `cv2.GaussianBlur`, and a sigma of 0 if there is a window. uint8 then
    gives uint8, which equals OpenCV's.)",
        "x"_a, "sigma"_a, nb::kw_only(), "window"_a = nb::none(), "like"_a = nb::none(), "border"_a = "reflect",
        "fill"_a = 0);
    define(
        m, "local_mean_std", Yields::same,
        +[](const Input& x, WindowSize window, Border border, double fill) {
            return local_mean_std(x, window, {border, fill});
        },
        "The `box_blur`, and the population's deviation in each window. It does not cancel: a flat window's is 0.",
        "x"_a, "window"_a, nb::kw_only(), "border"_a = "reflect", "fill"_a = 0);
    define(
        m, "sauvola", Yields::same,
        +[](const Input& x, WindowSize window, double k, MaybeReal range, Border border, double fill) {
            return sauvola(x, window, k, {range, border, fill});
        },
        R"(Sauvola's threshold for each pixel: mean * (1 + k * (std / R - 1)), from `local_mean_std`.

Parameters
----------
data_range : float, optional
    The span of possible values, which is 2 R: 255 for uint8, and required otherwise.)",
        "x"_a, "window"_a, "k"_a = 0.2, nb::kw_only(), "data_range"_a = nb::none(), "border"_a = "reflect",
        "fill"_a = 0);
    bind_similarity(m);
}

}  // namespace pixfuse::python
