#pragma once

// Statistics of each image of a batch, channel by channel; norms pool the channels unless asked not to. Values are
// f64, and counts and places s64. Integer totals are exact, and rounded once; float totals add in f64. NaN propagates.

#include <cstdint>
#include <optional>

#include "pixfuse/boxes.hpp"

namespace pixfuse {

/// Which pixels count.
struct Selection {
    /// One channel of the image's size, of any dtype; non-zero selects. What it excludes, NaN too, has no effect.
    Expr mask{};
    /// A result for each of K boxes, from one launch: item `n * K + k` is box `k` of image `n` or, if the boxes name
    /// their images, item `k` is box `k`. Places are in the image's coordinates.
    Boxes regions{};
};

// Each group of results holds `StatExpr`s before `eval`, and `Statistic`s after it.

template <class T>
struct Place {
    T x, y;

    template <class F>
    auto map(F&& f) const {
        return Place<decltype(f(x))>{f(x), f(y)};
    }
};

template <class T>
struct MeanStd {
    T mean, std;

    template <class F>
    auto map(F&& f) const {
        return MeanStd<decltype(f(mean))>{f(mean), f(std)};
    }
};

template <class T>
struct MinMax {
    T min, max;

    template <class F>
    auto map(F&& f) const {
        return MinMax<decltype(f(min))>{f(min), f(max)};
    }
};

template <class T>
struct MinMaxLoc {
    T min, max;
    Place<T> min_loc, max_loc;

    template <class F>
    auto map(F&& f) const {
        return MinMaxLoc<decltype(f(min))>{f(min), f(max), min_loc.map(f), max_loc.map(f)};
    }
};

/// The sums of the samples, of their magnitudes and of their squares. Like a count, each is 0 when nothing is selected.
StatExpr sum(const Expr& x, const Selection& selection = {});
StatExpr abs_sum(const Expr& x, const Selection& selection = {});
StatExpr sqr_sum(const Expr& x, const Selection& selection = {});

/// How many samples are not zero. NaN counts, and -0.0 does not.
StatExpr count_nonzero(const Expr& x, const Selection& selection = {});

/// The mean and the population's deviation, which does not cancel. NaN when nothing is selected.
MeanStd<StatExpr> mean_std(const Expr& x, const Selection& selection = {});

/// The smallest and the largest sample: NaN when nothing is selected, or a selected sample is NaN.
/// `{.mask = isfinite(x)}` skips those.
MinMax<StatExpr> min_max(const Expr& x, const Selection& selection = {});

/// As `min_max`, with the first place of each in row order: the first NaN, or (-1, -1) when nothing is selected.
MinMaxLoc<StatExpr> min_max_loc(const Expr& x, const Selection& selection = {});

enum class Norm : std::uint8_t {
    inf,  ///< The largest magnitude.
    l1,   ///< The sum of the magnitudes.
    l2,   ///< The root of the sum of the squares.
};

struct NormOptions {
    Expr mask{};
    bool per_channel = false;
    Boxes regions{};
};

struct NormDiffOptions {
    Expr mask{};
    bool relative = false;  ///< Divide by the same norm of `b`. Equal images give 0, even if `b` is all zero.
    bool per_channel = false;
    Boxes regions{};
};

/// The norm of all the channels together, or of each. It is 0 when nothing is selected.
StatExpr norm(const Expr& x, Norm kind, const NormOptions& options = {});

/// The norm of `a - b`, whose operands repeat as for any subtraction: `b` may be one channel, or a number.
StatExpr norm_diff(const Expr& a, const Expr& b, Norm kind, const NormDiffOptions& options = {});

/// An interval of sample values.
struct Interval {
    double low = 0;
    double high = 0;
};

inline constexpr int max_histogram_bins = 65536;

/// Counts the samples in `bins` equal bins that span [low, high]; all others, and NaN, are left out. As in NumPy, a bin
/// includes its lower edge, and the last one its upper edge too.
/// The result is an s64 image, 1 high and `bins` wide, with the batch and the channels of `x`.
Expr histogram(const Expr& x, int bins, Interval range, const Selection& selection = {});

enum class Reduction : std::uint8_t { sum, mean, min, max };

/// The side that `reduce` collapses: over the height gives a row, and over the width a column.
enum class Over : std::uint8_t { height, width };

struct ReduceOptions {
    Expr mask{};
    /// By default f64, except that a sum of integers is s64 and an extreme with no mask keeps the dtype of `x`.
    std::optional<DType> dtype{};
};

/// One value for each column or each row. Where nothing is selected a sum is 0, and the others are NaN.
Expr reduce(const Expr& x, Reduction reduction, Over over, const ReduceOptions& options = {});

}  // namespace pixfuse
