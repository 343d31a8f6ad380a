#pragma once

// Colour spaces and Bayer mosaics.

#include <vector>

#include "pixfuse/expr.hpp"

namespace pixfuse {

/// With OpenCV's scales. RGB is from 0 to 255 in u8, to 65535 in u16, and to 1 in floats.
enum class ColorSpace : std::uint8_t {
    rgb,
    bgr,
    rgba,
    bgra,
    gray,
    hsv,    ///< In u8, the hue is in steps of 2 degrees, under 180. In floats it is in degrees. There is no u16.
    lab,    ///< Of sRGB, under D65. In u8 it is L * 255 / 100, a + 128 and b + 128. There is no u16.
    ycrcb,  ///< JPEG's: BT.601 in full range.
    yuv,    ///< Analogue television's, as `cv::COLOR_RGB2YUV`. Video frames take `yuv` and `to_yuv` instead.
};

/// Keeps the dtype. Spaces other than the first five take u8, u16 and floats. A new alpha is opaque.
Expr convert_color(const Expr& x, ColorSpace source, ColorSpace target);

/// Channel i of the result is row i of `matrix` times the pixel, plus `offset[i]`, as a float. `offset` may be empty,
/// or one number for all. New values compile nothing.
Expr color_matrix(const Expr& x, const Matrix& matrix, const std::vector<double>& offset = {});

/// One channel of bool: whether every channel lies from `low` to `high`, both included. Those are numbers or images;
/// `merge({0, 50, 50})` is a number for each channel.
Expr in_range(const Expr& x, const Expr& low, const Expr& high);

/// A sensor's top left 2 x 2 pixels, in row order. OpenCV calls `rggb` "BayerBG".
enum class BayerPattern : std::uint8_t { rggb, bggr, grbg, gbrg };

enum class Demosaic : std::uint8_t {
    /// The mean of the 2 or 4 nearest samples of each colour. As in OpenCV, the outermost pixels repeat those inside
    /// them.
    bilinear,
    /// The 5 x 5 filters of Malvar, He and Cutler, which are sharper. Integers saturate at the ends of their dtype.
    malvar,
};

/// RGB from one channel of raw samples, in their dtype. Integers round halves up.
Expr demosaic(const Expr& raw, BayerPattern pattern, Demosaic method = Demosaic::bilinear);

}  // namespace pixfuse
