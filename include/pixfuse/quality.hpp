#pragma once

// How far one image is from another.

#include <optional>

#include "pixfuse/statistics.hpp"

namespace pixfuse {

struct PsnrOptions {
    Expr mask{};
    /// The span of possible values: 255 for two u8 images, and required otherwise (4095 for 12-bit data).
    std::optional<double> data_range{};
};

/// The peak signal-to-noise ratio in dB, over all channels: Inf for equal images, and NaN when nothing is selected.
StatExpr psnr(const Expr& a, const Expr& b, const PsnrOptions& options = {});

struct CompareOptions {
    Expr mask{};
    /// A number or an image, 0 by default. A pixel differs if the difference in any channel is above it, or NaN.
    Expr tolerance{};
    /// As for `psnr`, but where it is not known `Comparison::psnr` is NaN.
    std::optional<double> data_range{};
};

template <class T>
struct Comparison {
    T pixels;  ///< How many the mask selects.
    T inf, l1, l2;
    T mse, psnr;
    T differing;     ///< How many pixels differ.
    Place<T> worst;  ///< The first pixel with the largest difference, or (-1, -1) when nothing is selected.
    T passed;        ///< A bool: no pixel differs, and at least one is selected.

    template <class F>
    auto map(F&& f) const {
        return Comparison<decltype(f(inf))>{f(pixels), f(inf),       f(l1),        f(l2),    f(mse),
                                            f(psnr),   f(differing), worst.map(f), f(passed)};
    }
};

/// Every measure of the difference between two images with the same channels, in one pass.
Comparison<StatExpr> compare(const Expr& a, const Expr& b, const CompareOptions& options = {});

}  // namespace pixfuse
