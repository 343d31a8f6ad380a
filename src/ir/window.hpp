#pragma once

// The window stage: a mean of the rectangle about each pixel, taken down the columns and then along the rows.

#include <array>

#include "ir/stage.hpp"
#include "pixfuse/geometry.hpp"

namespace pixfuse::ir {

/// What a window's taps multiply.
enum class Weighting : std::uint8_t {
    /// A box has no taps.
    none,
    samples,
    /// The differences between neighbours, whose weighted sum is then added to the centre sample. The tap at a distance
    /// is the total weight from there outwards, negated before the centre. Only that last addition rounds at the size
    /// of the samples, so a flat window is exact and a variance from two such means has no bias.
    differences,
};

enum class WindowMethod : std::uint8_t {
    /// f32 or f64 planes. Each pass is a chain of `fma` from 0, in the order of the taps, so all devices agree.
    weighted,
    /// A box of 8- or 16-bit planes. With the exact sums s and q of its n samples, and m the integer nearest to
    /// f32(s) * f32(1 / n), the integers r = s - n m and d = q - m (s + r) are the sums about m. They round to f32
    /// without cancelling: the mean is fma(r, 1 / n, m), and the deviation sqrt(fma(d, n, -r r)) * (1 / n).
    exact,
    /// A box of f32 or f64 planes, summed in f64 and never by subtracting what has left the window. For a deviation,
    /// the sums are about a sample of the window, or about 0 if that is not finite.
    pivoted,
};

/// The `part` of an `Opcode::neighbourhood`. Only a box has a deviation.
enum WindowPart : std::uint8_t { window_mean, window_deviation };

/// Equal windows of images with one size and dtype share a stage.
struct WindowSpec {
    WindowSize size;
    Weighting weighting = Weighting::none;
    /// Of a Gaussian weighting, which is flat at infinity.
    double sigma = 0;
    /// Whether its taps are `opencv_gaussian`'s, in 256ths.
    bool in_256ths = false;

    /// The sides that are part of a kernel. All sides past 15 share one, and are 0 here.
    [[nodiscard]] WindowSize compiled_size() const {
        return {size.height > 15 ? 0 : size.height, size.width > 15 ? 0 : size.width};
    }

    friend bool operator==(const WindowSpec& a, const WindowSpec& b) {
        return a.size.height == b.size.height && a.size.width == b.size.width && a.weighting == b.weighting &&
               a.sigma == b.sigma && a.in_256ths == b.in_256ths;
    }
};

/// The weights of `cv::GaussianBlur` from the centre outwards, which add up to 1. `sigma` may be 0. For 8-bit images
/// they are whole 256ths.
std::vector<double> opencv_gaussian(int side, double sigma, bool in_256ths);

/// A weighted window's taps at each distance from its centre, for samples of `dtype`.
struct WindowTaps {
    using Taps = std::array<double, max_window_side / 2 + 1>;

    WindowTaps(const WindowSpec& window, DType dtype);

    Taps vertical;
    Taps horizontal;
};

/// Filters the planes of `input`, whose results the prologue reads beside its loads. It takes `WindowArguments`.
struct WindowStage : StoringStage {
    InputStage input;
    Weighting weighting{};
    WindowSize compiled_size{0};

    [[nodiscard]] int planes() const { return static_cast<int>(input.planes.size()); }
    [[nodiscard]] bool by_differences() const { return weighting == Weighting::differences; }
    [[nodiscard]] DType result_dtype() const { return input.dtype == DType::f64 ? DType::f64 : DType::f32; }
    [[nodiscard]] WindowMethod method() const;
    [[nodiscard]] bool has_deviation() const;
};

/// The result is as large as the input, which is reflected past its borders, or else has only the whole windows.
struct WindowArguments : Arguments {
    WindowSpec window;
    Arguments input;

    /// How far above and to the left of a result's pixel its window starts in the input.
    [[nodiscard]] WindowSize margin() const {
        return {static_cast<int>(height + window.size.height - 1 - input.height) / 2,
                static_cast<int>(width + window.size.width - 1 - input.width) / 2};
    }
};

}  // namespace pixfuse::ir
