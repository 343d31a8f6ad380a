#pragma once

// The loops of the window stage. They read, and write sums, up to `window_slack` samples past `count`. Results are
// registers, and are written as `Loop` describes.

#include "cpu/simd/loops.hpp"
#include "pixfuse/geometry.hpp"

namespace pixfuse::cpu {

inline constexpr int window_slack = 64;

/// The rows that are weighed down the columns at once, so that each line is read once for all of them.
inline constexpr int weighed_rows = 4;

/// `out[row][x]` is the sum of `taps[t] * lines[row + t][x]`. The taps have the samples' type. They prefetch a line
/// from `ahead`. By differences, tap `t` multiplies line `t` less the one before it, and the middle line is added.
struct WeighLoops {
    using Loop = void (*)(const std::byte* const* lines, const void* taps, int side, std::size_t count,
                          std::byte* const* out, const std::byte* ahead);
    /// Down the columns, for `weighed_rows`.
    Loop several = nullptr;
    /// Along a row.
    Loop one = nullptr;
};
WeighLoops weigh_loops(DType sample, WindowSize size, bool by_differences);

/// Sums for each column. Without a deviation, the squares are not touched.
struct Sums {
    std::byte* values = nullptr;
    std::byte* squares = nullptr;
};

/// Where the results for one plane of a box of `area` samples go. Either may be null.
struct BoxResults {
    void* mean = nullptr;
    void* deviation = nullptr;
    int area = 0;
    /// Where to prefetch as many bytes as one result has.
    const std::byte* ahead = nullptr;
};

/// `ir::WindowMethod::exact`, in s32 that wraps, or for the deviation of 16 bits in f64.
struct ExactLoops {
    /// Adds one row to the sums, and takes another out.
    void (*slide)(const void* entering, const void* leaving, std::size_t count, Sums columns) = nullptr;
    /// From `side` columns each. There must be a 0 before the first.
    void (*finish)(Sums columns, int side, std::size_t count, BoxResults results) = nullptr;
};
ExactLoops exact_loops(DType sample, bool has_deviation);

/// The sums of `area` samples from each column on, read `offset` columns further right.
struct Span {
    Sums sums;
    int offset = 0;
    double area = 0;
};

/// A row's columns in blocks of `PivotedLoops::block`: for each, its first pivot and sums about that.
struct Blocks {
    double* pivots = nullptr;
    Sums whole;
    /// Of the first `side % block` columns.
    Sums heads;
};

/// `ir::WindowMethod::pivoted`. Sums are f64, and are about their own column's pivot if there is a deviation.
struct PivotedLoops {
    void (*choose_pivots)(const void* row, std::size_t count, double* pivots) = nullptr;
    /// `to` may be `from`.
    void (*add_row)(const void* row, const double* pivots, std::size_t count, Sums from, Sums to) = nullptr;
    /// The same, and `both` is then `to` plus `other`.
    void (*add_and_join)(const void* row, const double* pivots, std::size_t count, Sums from, Sums to, Sums other,
                         Sums both) = nullptr;
    void (*add_spans)(const Span* spans, int terms, const double* pivots, std::size_t count, Sums to) = nullptr;
    /// The lanes of a vector.
    int block = 0;
    void (*sum_blocks)(const Span& columns, const double* pivots, int side, std::size_t count,
                       const Blocks& blocks) = nullptr;
    /// The windows that start in block `b` share the `side - block` columns from block `b + 1` on, and its pivot. Given
    /// their sums in `middles`, this adds the two ends.
    void (*add_ends)(const Span& columns, const double* pivots, int side, std::size_t count, Sums middles, Sums windows,
                     double* window_pivots) = nullptr;
    void (*finish)(Sums windows, const double* pivots, std::size_t count, BoxResults results) = nullptr;
};
PivotedLoops pivoted_loops(DType sample, bool has_deviation);

}  // namespace pixfuse::cpu
