#pragma once

// The methods of the window stage, for one plane of a strip of columns. A filter is told of each source row as it
// arrives; once a window's height of them has, it gives a row of results for each, `lookahead` rows late.

#include "cpu/dtypes.hpp"
#include "cpu/threads.hpp"
#include "cpu/window/loops.hpp"
#include "ir/window.hpp"

namespace pixfuse::cpu {

/// What the filters of one call's planes have in common.
struct WindowSetup {
    WindowSize size;
    DType sample;
    bool by_differences;
    bool has_deviation;
    ir::WindowTaps taps;
};

/// The latest rows of a plane, with their margins: those of `weighed_rows` windows, one below another.
class RowRing {
public:
    RowRing(WindowSize window, int sample_bytes, std::int64_t widest, Worker& worker);

    [[nodiscard]] std::byte* operator[](std::int64_t row) const { return data_ + row % rows_ * pitch_; }

    /// The samples that a line as long as a row must have room for.
    [[nodiscard]] std::int64_t room() const { return room_; }

private:
    std::int64_t rows_;
    std::int64_t room_;
    std::int64_t pitch_;
    std::byte* data_;
};

/// A row of results, and the newest source row of its windows, both counted from the top of a band.
struct WindowRow {
    std::int64_t newest = 0;
    std::size_t columns = 0;
    BoxResults results;
};

class WeightedFilter {
public:
    static constexpr int least_strip = 512;
    static constexpr int lookahead = weighed_rows - 1;

    WeightedFilter(const WindowSetup& setup, const RowRing& rows, Worker& worker);

    void take(std::int64_t /*row*/, std::size_t /*samples*/) {}
    void give(const WindowRow& row);

private:
    WeighLoops loops_;
    WindowSize size_;
    const RowRing& rows_;
    const std::byte* vertical_;
    const std::byte* horizontal_;
    std::array<std::byte*, weighed_rows> columns_{};
    const std::byte** lines_;
    /// For each of `columns_`, where each horizontal tap starts.
    const std::byte** shifted_;
};

class ExactFilter {
public:
    static constexpr int least_strip = 2048;
    static constexpr int lookahead = 0;

    ExactFilter(const WindowSetup& setup, const RowRing& rows, Worker& worker);

    void take(std::int64_t row, std::size_t samples);
    void give(const WindowRow& row) { loops_.finish(columns_, size_.width, row.columns, row.results); }

private:
    ExactLoops loops_;
    WindowSize size_;
    const RowRing& rows_;
    const std::byte* zeros_;
    Sums columns_;
};

/// Down a column, a window is the end of one block of its own height and the start of the next (van Herk's method),
/// and the last row of the first block is its pivot. Along the row, spans of 1, 4, 16 and 64 columns make it up; in
/// a wide window, spans of as many vectors of columns make up all but its ends.
class PivotedFilter {
public:
    static constexpr int least_strip = 512;
    static constexpr int lookahead = 0;

    PivotedFilter(const WindowSetup& setup, const RowRing& rows, Worker& worker);

    void take(std::int64_t /*row*/, std::size_t /*samples*/) {}
    void give(const WindowRow& row);

private:
    /// The sums to the end of a block are kept for one group of rows, and for the start of each later group.
    static constexpr int group = 16;
    /// Wider windows go by blocks, of which none is wider than this.
    static constexpr int widest_by_spans = 8;

    Sums sum_columns(std::int64_t first, std::size_t samples);

    /// Sums `side` neighbours of `elements` for each of `count`, and then `rest` unless its area is 0.
    void sum_along(const Span& elements, const double* pivots, int side, const Span& rest, std::size_t count, Sums to);

    PivotedLoops loops_;
    WindowSize size_;
    const RowRing& rows_;
    double* pivots_;
    Sums zeros_;
    Sums start_;
    std::array<Sums, group> ends_;
    std::array<Sums, max_window_side / group + 1> later_ends_;
    std::array<Sums, 4> spans_;
    Sums windows_;
    /// For wide windows alone.
    Blocks blocks_;
    Sums middles_;
    double* window_pivots_ = nullptr;
};

}  // namespace pixfuse::cpu
