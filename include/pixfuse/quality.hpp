#pragma once

// How far one image is from another.

#include <cstdint>
#include <optional>

#include "pixfuse/statistics.hpp"

namespace pixfuse {

struct PsnrOptions {
    Expr mask{};
    /// The span of possible values: 255 for two u8 images, and required otherwise (4095 for 12-bit data).
    std::optional<double> data_range{};
    Boxes regions{};
};

/// The peak signal-to-noise ratio in dB, over all channels: Inf for equal images, and NaN when nothing is selected.
StatExpr psnr(const Expr& a, const Expr& b, const PsnrOptions& options = {});

/// The side of Wang's window, and so of the smallest image that has such an SSIM.
inline constexpr int ssim_window_side = 11;

enum class SsimLike : std::uint8_t {
    wang,     ///< The paper's: an 11 x 11 Gaussian window of sigma 1.5, and the population's covariance.
    skimage,  ///< scikit-image's default: a 7 x 7 box, and the sample's covariance.
};

struct SsimOptions {
    /// Only the windows that lie wholly inside it count.
    Expr mask{};
    /// As for `psnr`.
    std::optional<double> data_range{};
    SsimLike like = SsimLike::wang;
    /// Otherwise the channels are averaged.
    bool per_channel = false;
};

/// The mean structural similarity of the windows that lie wholly inside the image and the mask, or NaN if the mask
/// leaves none. Equal images give exactly 1. An image smaller than the window is refused.
StatExpr ssim(const Expr& a, const Expr& b, const SsimOptions& options = {});

/// The similarity of each window that lies wholly inside the image, and NaN for those that leave the mask. It is f32
/// (f64 for f64 and for integers past 24 bits), and smaller than the image by the window's side less 1: its pixel
/// (0, 0) is the window about (5, 5), or (3, 3) like skimage.
Expr ssim_map(const Expr& a, const Expr& b, const SsimOptions& options = {});

struct CompareOptions {
    Expr mask{};
    /// A number or an image, 0 by default. A pixel differs if the difference in any channel is above it, or NaN.
    Expr tolerance{};
    /// As for `psnr`, but where it is not known `Comparison::psnr` is NaN.
    std::optional<double> data_range{};
    /// Whether to find `Comparison::ssim`, which takes a second pass.
    bool ssim = false;
    /// Not together with `ssim`.
    Boxes regions{};
};

template <class T>
struct Comparison {
    T pixels;  ///< How many the mask selects.
    T inf, l1, l2;
    T mse, psnr;
    T differing;     ///< How many pixels differ.
    Place<T> worst;  ///< The first pixel with the largest difference, or (-1, -1) when nothing is selected.
    T passed;        ///< A bool: no pixel differs, and at least one is selected.
    T ssim;          ///< Wang's. NaN unless it was asked for, the data range is known and a window fits the image.

    template <class F>
    auto map(F&& f) const {
        return Comparison<decltype(f(inf))>{f(pixels), f(inf),       f(l1),        f(l2),     f(mse),
                                            f(psnr),   f(differing), worst.map(f), f(passed), f(ssim)};
    }
};

/// Every measure of the difference between two images with the same channels, in one pass. A sample that is NaN in
/// both, or the same infinity, is no difference: it adds 0 to the norms, and SSIM's windows leave it out.
Comparison<StatExpr> compare(const Expr& a, const Expr& b, const CompareOptions& options = {});

}  // namespace pixfuse
