// Operations that measure an image.

#include "module.hpp"
#include "operations/regions.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

using MaybeReal = std::optional<double>;

template <auto Statistic>
void bind_masked(nb::module_& module, const char* name, const char* doc) {
    define_statistic(
        module, name, Yields::statistic,
        [](const Boxes& boxes, const Input& x, const Mask& mask) { return Statistic(x, {mask, boxes}); }, doc, "x"_a,
        nb::kw_only(), "mask"_a = nb::none());
}

void bind_differences(nb::module_& m) {
    define_statistic(
        m, "norm_diff", Yields::pooled,
        [](const Boxes& boxes, const Input& a, const Operand& b, Norm kind, const Mask& mask, bool relative,
           PerChannel per_channel) { return norm_diff(a, b, kind, {mask, relative, per_channel.value, boxes}); },
        "The `norm` of `a - b`. If `relative`, it is divided by the same norm of `b`, and equal images give 0.", "a"_a,
        "b"_a, "kind"_a = "l2", nb::kw_only(), "mask"_a = nb::none(), "relative"_a = false, "per_channel"_a = false);
    define_statistic(
        m, "psnr", Yields::pooled,
        [](const Boxes& boxes, const Input& a, const Input& b, const Mask& mask, MaybeReal range) {
            return psnr(a, b, {mask, range, boxes});
        },
        R"(The peak signal-to-noise ratio in dB, over all channels: Inf for equal images.

Parameters
----------
data_range : float, optional
    The span of possible values: 255 for two uint8 images, and required otherwise (4095 for 12-bit data).)",
        "a"_a, "b"_a, nb::kw_only(), "mask"_a = nb::none(), "data_range"_a = nb::none());
    define_statistic(
        m, "compare", Yields::pooled,
        [](const Boxes& boxes, const Input& a, const Input& b, const Mask& mask,
           const std::optional<Operand>& tolerance, MaybeReal range,
           bool with_ssim) { return compare(a, b, {mask, tolerance.value_or(Operand{}), range, with_ssim, boxes}); },
        R"(Every measure of the difference between two images, in one pass.

Parameters
----------
tolerance : number or image, optional
    A pixel differs if the difference in any channel is above it, or NaN. It is 0 by default.
data_range : float, optional
    As for `psnr`, but where it is not known the result's `psnr` and `ssim` are NaN.
ssim : bool
    Whether to find the result's `ssim`, which takes a second pass.)",
        "a"_a, "b"_a, nb::kw_only(), "mask"_a = nb::none(), "tolerance"_a = nb::none(), "data_range"_a = nb::none(),
        "ssim"_a = false);
}

}  // namespace

void bind_statistics(nb::module_& m) {
    bind_masked<sum>(m, "sum", "The sum of each channel, as float64. A total of integers is exact, and rounded once.");
    bind_masked<abs_sum>(m, "abs_sum", "The sum of each channel's magnitudes.");
    bind_masked<sqr_sum>(m, "sqr_sum", "The sum of each channel's squares.");
    bind_masked<count_nonzero>(m, "count_nonzero", "How many samples of each channel are not zero; NaN counts.");
    bind_masked<mean_std>(m, "mean_std", "Each channel's mean and population deviation; NaN if nothing is selected.");
    bind_masked<min_max>(m, "min_max", "Each channel's extremes; NaN if nothing is selected, or any sample is NaN.");
    bind_masked<min_max_loc>(m, "min_max_loc",
                             "`min_max`, with the first place of each in row order; (-1, -1) if nothing is selected.");
    define_statistic(
        m, "norm", Yields::pooled,
        [](const Boxes& boxes, const Input& x, Norm kind, const Mask& mask, PerChannel per_channel) {
            return norm(x, kind, {mask, per_channel.value, boxes});
        },
        "The largest magnitude, the sum of the magnitudes or the root of the sum of the squares, over all channels.",
        "x"_a, "kind"_a = "l2", nb::kw_only(), "mask"_a = nb::none(), "per_channel"_a = false);
    define_statistic(
        m, "histogram", Yields::histogram,
        [](const Boxes& boxes, const Input& x, int bins, Interval range, const Mask& mask) {
            return histogram(x, bins, range, {mask, boxes});
        },
        R"(Count each channel's samples in `bins` equal bins that span `range`.

As in NumPy, the last bin includes `high`. Samples outside the range, and NaN, are left out. The counts are int64, and
the bins are the last axis.)",
        "x"_a, "bins"_a, "range"_a, nb::kw_only(), "mask"_a = nb::none());
    bind_differences(m);
}

}  // namespace pixfuse::python
