#pragma once

// The footprints that filters are composed from.

#include <span>
#include <string_view>

#include "graph/node.hpp"

namespace pixfuse::ops {

/// A border that has been checked.
struct Outside {
    /// `usual` is for options that name none.
    Outside(std::string_view operation, const BorderOptions& options, Border usual = Border::reflect);
    Outside(ir::Border border, double fill = 0) : border(border), fill(fill) {}

    ir::Border border;
    double fill;
};

/// How a sum's weights are taken.
enum class Weights : std::uint8_t {
    real,          ///< As floats, which are arguments of the kernel.
    fixed,         ///< Whole numbers that are compiled in. Integer samples give exact integers.
    whole_shares,  ///< The same as arguments. None is negative, and their total must not change.
};

/// Refuses sides that are not from 1 to `most`, or not odd if they must be.
void check_window(std::string_view operation, WindowSize window, int most, bool odd);

/// Refuses a matrix whose values are not finite, or are not as many as its sides say.
void check_matrix(std::string_view operation, std::string_view name, const Matrix& matrix);

/// A rectangle in row order, about (height / 2, width / 2). Each tap has a weight of its own.
std::vector<ir::Tap> rectangle(WindowSize size);

/// The `min`, `max` or `median` of the taps, in the dtype of `x`. It has the size of `x` unless it is given another.
Expr ranked(std::string_view operation, const Expr& x, ir::Combine combine, std::vector<ir::Tap> taps, Outside outside,
            std::optional<Size> size = {});

Expr weighted(std::string_view operation, const Expr& x, std::vector<ir::Tap> taps, std::vector<double> weights,
              Weights how, Outside outside);

/// Weights along one axis, of which the one at `size / 2` falls on the pixel.
struct Line {
    std::vector<double> weights;
    /// Whether they are instead those of a symmetric line, from its centre outwards.
    bool is_half = false;
};

Expr along(std::string_view operation, const Expr& x, graph::Axis axis, const Line& line, Weights how, Outside outside);

/// Down the columns, and then along the rows.
Expr separable(std::string_view operation, const Expr& x, const Line& column, const Line& row, Weights how,
               Outside outside);

/// `sum / 2^bits` in `dtype`. Integers round halves up.
Expr scaled_down(std::string_view operation, const Expr& sum, int bits, DType dtype);

}  // namespace pixfuse::ops
