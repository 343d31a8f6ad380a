// Filters, morphology and colour.

#include <cmath>

#include "cases.hpp"
#include "pixfuse/pixfuse.hpp"

namespace bench {
namespace {

using px::DType;
using namespace usual_inputs;

px::Expr as_bytes(const px::Expr& x) { return px::cast(x, DType::u8); }

/// With the sigma that OpenCV takes for that side.
px::Expr gaussian_of(const px::Expr& x, int side) {
    return px::gaussian_blur(x, 0, {.window = px::WindowSize(side), .like = px::Like::opencv});
}

px::Expr magnitude(const px::Expr& x) {
    const auto [dx, dy] = px::sobel(x);
    return px::hypot(dx, dy);
}

template <int side>
Exprs gaussian(Views x) {
    return {gaussian_of(x[0], side)};
}

Exprs box(Views x) { return {as_bytes(px::box_blur(x[0], 3))}; }

Exprs difference_of_gaussians(Views x) {
    const px::Expr image = x[0];
    return {as_bytes(px::gaussian_blur(image, 1) - px::gaussian_blur(image, 2) + 128)};
}

template <int side>
Exprs filter2d(Views x) {
    return {px::cast(px::filter2d(x[0], {side, side, filter_weights(side)}), x[0].dtype)};
}

Exprs filter_of_neighbors(Views x) {
    const px::Expr image = x[0];
    const std::vector<double> weights = filter_weights(5);
    px::Expr sum = px::neighbor(image, -2, -2) * weights[0];
    for (int i = 1; i < 25; ++i) {
        sum = sum + px::neighbor(image, i / 5 - 2, i % 5 - 2) * weights[i];
    }
    return {as_bytes(sum)};
}

Exprs sobel_magnitude(Views x) { return {as_bytes(magnitude(x[0]))}; }

template <int side>
Exprs erode(Views x) {
    return {px::erode(x[0], side)};
}

template <int side>
Exprs median(Views x) {
    return {px::median_blur(x[0], side)};
}

Exprs bilateral(Views x) { return {as_bytes(px::bilateral(x[0], 5, 50, 2))}; }
Exprs pyr_down(Views x) { return {px::pyr_down(x[0])}; }
Exprs demosaic(Views x) { return {px::demosaic(x[0], px::BayerPattern::rggb)}; }

template <px::ColorSpace target>
Exprs convert(Views x) {
    return {px::convert_color(x[0], px::ColorSpace::rgb, target)};
}

Exprs to_nv12(Views x) { return px::to_yuv(x[0], px::YuvFormat::nv12, px::YuvMatrix::bt601, px::YuvRange::limited); }
px::Shape even(px::Shape size) { return {size.height / 2 * 2, size.width / 2 * 2}; }

Exprs edges(Views x) { return {px::count_nonzero(magnitude(gaussian_of(px::gray(x[0]), 5)) > edge_threshold)}; }

}  // namespace

std::vector<double> filter_weights(int side) {
    std::vector<double> weights(static_cast<std::size_t>(side * side));
    for (int i = 0; i < side * side; ++i) {
        weights[i] = (1 + std::sin(i + 1.0)) / (side * side);
    }
    return weights;
}

std::vector<Case> filter_cases() {
    return {
        {"Gaussian 3 x 3, u8 x 3", {rgb}, gaussian<3>},
        {"Gaussian 5 x 5, u8", {u8}, gaussian<5>},
        {"Gaussian 5 x 5, u8 x 3", {rgb}, gaussian<5>},
        {"Gaussian 11 x 11, u8 x 3", {rgb}, gaussian<11>},
        {"box blur 3 x 3, u8 x 3", {rgb}, box},
        {"difference of Gaussians, u8", {u8}, difference_of_gaussians},
        {"filter2d 5 x 5, u8", {u8}, filter2d<5>},
        {"5 x 5 filter from neighbor, u8", {u8}, filter_of_neighbors},
        {"filter2d 7 x 7, f32", {f32}, filter2d<7>},
        {"Sobel magnitude, u8", {u8}, sobel_magnitude},
        {"erode 3 x 3, u8", {u8}, erode<3>},
        {"erode 5 x 5, u8", {u8}, erode<5>},
        {"erode 15 x 15, u8", {u8}, erode<15>},
        {"erode 51 x 51, u8", {u8}, erode<51>},
        {"erode 5 x 5, u16", {u16}, erode<5>},
        {"median 3 x 3, u8", {u8}, median<3>},
        {"median 5 x 5, u8", {u8}, median<5>},
        {"bilateral 5 x 5, u8", {u8}, bilateral},
        {"pyr_down, u8 x 3", {rgb}, pyr_down},
        {"bilinear demosaic, u8", {u8}, demosaic, even},
        {"RGB to HSV", {rgb}, convert<px::ColorSpace::hsv>},
        {"RGB to Lab", {rgb}, convert<px::ColorSpace::lab>},
        {"RGB to NV12", {rgb}, to_nv12, even},
        {"edges: gray, Gaussian, Sobel, count", {rgb}, edges},
    };
}

}  // namespace bench
