#pragma once

// Filters, with what their definitions give: every tap of every window is visited.

#include "pixfuse/pixfuse.hpp"
#include "support/terms/term.hpp"

namespace pixfuse::test {

inline constexpr std::array all_borders{Border::reflect, Border::symmetric, Border::edge, Border::wrap,
                                        Border::constant};

/// Each `border` must name one.
Term neighbor(const Term& x, int dy, int dx, const BorderOptions& border);
Term pad(const Term& x, Margins margins, const BorderOptions& border);
Term filter2d(const Term& x, const Matrix& kernel, const BorderOptions& border);
Term separable_filter(const Term& x, const std::vector<double>& row, const std::vector<double>& column,
                      const BorderOptions& border);
Term median_blur(const Term& x, WindowSize window, const BorderOptions& border);
Term pyr_down(const Term& x, const BorderOptions& border);

/// Of size 3, along x and then along y.
std::vector<Term> sobel(const Term& x, const BorderOptions& border);

Term erode(const Term& x, const Footprint& window);
Term dilate(const Term& x, const Footprint& window);

Term subsample(const Term& x, Size step);

/// Bilinear, of integers that are at least 3 x 3.
Term demosaic(const Term& raw, BayerPattern pattern);

/// `x + 3 * y` of each pixel.
Term slanted_coordinates(const Term& like);

}  // namespace pixfuse::test
