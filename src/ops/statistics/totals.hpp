#pragma once

// The masked totals that statistics, norms and projections are composed from.

#include <string_view>

#include "graph/reduction.hpp"
#include "pixfuse/statistics.hpp"

namespace pixfuse::ops {

using graph::not_a_number;
using graph::zero;

/// Totals over the selected pixels of images like `x`: over each whole image, or along its rows or columns.
class Totals {
public:
    struct Options {
        bool pooled = false;
        graph::Grouping grouping = graph::Grouping::image;
        const Boxes* regions = nullptr;
    };

    /// Checks the mask against `x`. Both must outlive this.
    Totals(std::string_view operation, const Expr& x, const Expr& mask, Options options);

    /// `field` is `value` for an f64, or `integer` for the s64 sum of integers.
    [[nodiscard]] Expr sum(const Expr& x, ir::Field field = ir::Field::value) const;
    [[nodiscard]] Expr sqr_sum(const Expr& x) const;

    /// How many selected samples of a bool are true.
    [[nodiscard]] Expr count(const Expr& condition) const;

    /// How many pixels are selected: a plain number if there is no mask or box.
    [[nodiscard]] Expr selected() const;

    /// In the samples' own type. Of no pixels, the minimum is above the maximum.
    [[nodiscard]] Expr min(const Expr& x) const;
    [[nodiscard]] Expr max(const Expr& x) const;

    /// A field of an accumulator that takes the mask itself, for each channel.
    [[nodiscard]] Expr field(ir::AccumulatorKind kind, ir::Field field, const Expr& x) const;

    [[nodiscard]] const std::shared_ptr<const graph::Regions>& regions() const { return regions_; }

    /// The norm of an image that has no negative samples.
    [[nodiscard]] Expr norm(const Expr& magnitudes, Norm kind) const;

private:
    [[nodiscard]] Expr gather(ir::AccumulatorKind kind, const Expr& x, ir::Field field = ir::Field::value) const;
    [[nodiscard]] Expr masked(const Expr& x) const;
    [[nodiscard]] Expr extreme(ir::AccumulatorKind kind, const Expr& x) const;

    std::string_view operation_;
    const Expr& image_;
    const Expr& mask_;
    Options options_;
    std::shared_ptr<const graph::Regions> regions_;
};

/// The channels of `x`, combined into one from the first on.
Expr across_channels(const Expr& x, Expr (*combine)(const Expr&, const Expr&));

/// Refuses anything but two images with as many channels, which would otherwise broadcast.
void check_same_channels(std::string_view operation, const Expr& a, const Expr& b);

/// `abs(a - b)` for two images, under the caller's name.
Expr difference(std::string_view operation, const Expr& a, const Expr& b);

}  // namespace pixfuse::ops
