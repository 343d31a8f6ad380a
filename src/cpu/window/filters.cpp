#include "cpu/window/filters.hpp"

namespace pixfuse::cpu {
namespace {

/// Room for doubles, and a vector before it. It starts as zeros.
std::byte* take_line(const RowRing& rows, Worker& worker) {
    const std::size_t bytes = vector_bytes + rows.room() * sizeof(double);
    return static_cast<std::byte*>(std::memset(worker.take(bytes), 0, bytes)) + vector_bytes;
}

Sums take_sums(const WindowSetup& setup, const RowRing& rows, Worker& worker) {
    return {take_line(rows, worker), setup.has_deviation ? take_line(rows, worker) : nullptr};
}

template <class T>
const std::byte* unreduced(const ir::WindowTaps::Taps& taps, int side, bool by_differences, Worker& worker) {
    T* all = worker.take<T>(side);
    for (int t = by_differences ? 1 : 0; t < side; ++t) {
        const int offset = t - side / 2;
        all[t] = static_cast<T>(by_differences && offset <= 0 ? -taps.at(1 - offset) : taps.at(std::abs(offset)));
    }
    return reinterpret_cast<const std::byte*>(all);
}

const std::byte* take_taps(const ir::WindowTaps::Taps& taps, int side, const WindowSetup& setup, Worker& worker) {
    return (setup.sample == DType::f32 ? unreduced<float> : unreduced<double>)(taps, side, setup.by_differences,
                                                                               worker);
}

}  // namespace

RowRing::RowRing(WindowSize window, int sample_bytes, std::int64_t widest, Worker& worker)
    : rows_(window.height + weighed_rows - 1),
      room_(widest + window.width + window_slack),
      // An odd number of cache lines, so that the rows of a window do not crowd into a few sets.
      pitch_(round_up(room_ * sample_bytes, vector_bytes) | vector_bytes),
      data_(worker.take(rows_ * pitch_)) {}

WeightedFilter::WeightedFilter(const WindowSetup& setup, const RowRing& rows, Worker& worker)
    : loops_(weigh_loops(setup.sample, setup.size, setup.by_differences)),
      size_(setup.size),
      rows_(rows),
      vertical_(take_taps(setup.taps.vertical, size_.height, setup, worker)),
      horizontal_(take_taps(setup.taps.horizontal, size_.width, setup, worker)),
      lines_(worker.take<const std::byte*>(size_.height + lookahead)),
      shifted_(worker.take<const std::byte*>(std::size_t{weighed_rows} * size_.width)) {
    const std::byte** next = shifted_;
    for (std::byte*& line : columns_) {
        line = take_line(rows, worker);
        for (std::int64_t t = 0; t < size_.width; ++t) {
            *next++ = line + t * size_of(setup.sample);
        }
    }
}

void WeightedFilter::give(const WindowRow& row) {
    const std::int64_t top = row.newest - (size_.height - 1);
    if (top % weighed_rows == 0) {
        // Past the end of a band, the ring's stale rows give lines that are never used.
        for (int t = 0; t < size_.height + lookahead; ++t) {
            lines_[t] = rows_[top + t];
        }
        loops_.several(lines_, vertical_, size_.height, round_up(row.columns + size_.width - 1, window_slack),
                       columns_.data(), columns_[0]);
    }
    auto* out = static_cast<std::byte*>(row.results.mean);
    loops_.one(shifted_ + top % weighed_rows * size_.width, horizontal_, size_.width, row.columns, &out,
               row.results.ahead);
}

ExactFilter::ExactFilter(const WindowSetup& setup, const RowRing& rows, Worker& worker)
    : loops_(exact_loops(setup.sample, setup.has_deviation)),
      size_(setup.size),
      rows_(rows),
      zeros_(take_line(rows, worker)),
      columns_(take_sums(setup, rows, worker)) {}

void ExactFilter::take(std::int64_t row, std::size_t samples) {
    for (std::byte* line : {columns_.values, columns_.squares}) {
        if (row == 0 && line != nullptr) {
            std::memset(line, 0, rows_.room() * sizeof(double));
        }
    }
    loops_.slide(rows_[row], row < size_.height ? zeros_ : rows_[row - size_.height], samples, columns_);
}

PivotedFilter::PivotedFilter(const WindowSetup& setup, const RowRing& rows, Worker& worker)
    : loops_(pivoted_loops(setup.sample, setup.has_deviation)),
      size_(setup.size),
      rows_(rows),
      pivots_(reinterpret_cast<double*>(take_line(rows, worker))),
      zeros_(take_sums(setup, rows, worker)),
      start_(take_sums(setup, rows, worker)),
      windows_(take_sums(setup, rows, worker)) {
    const auto take = [&] { return take_sums(setup, rows, worker); };
    std::generate_n(ends_.begin(), std::min(size_.height, group), take);
    *std::generate_n(later_ends_.begin(), size_.height / group, take) = zeros_;
    std::ranges::generate(spans_, take);
    if (loops_.block > 1 && size_.width > widest_by_spans) {
        blocks_ = {reinterpret_cast<double*>(take_line(rows, worker)), take(), take()};
        middles_ = take();
        window_pivots_ = reinterpret_cast<double*>(take_line(rows, worker));
    }
}

Sums PivotedFilter::sum_columns(std::int64_t first, std::size_t samples) {
    const int height = size_.height;
    const auto phase = static_cast<int>(first % height);
    const auto add = [&](int row, Sums from, Sums to) {
        loops_.add_row(rows_[first - phase + row], pivots_, samples, from, to);
        return to;
    };
    if (phase == 0) {
        loops_.choose_pivots(rows_[first + height - 1], samples, pivots_);
        Sums below = zeros_;
        for (int row = height - 1; row >= group; --row) {
            below = add(row, below, later_ends_.at(row / group - 1));
        }
    }
    if (phase % group == 0) {
        Sums below = later_ends_.at(phase / group);
        for (int row = std::min(phase + group, height) - 1; row >= phase; --row) {
            below = add(row, below, ends_.at(row % group));
        }
    }
    if (phase == 0) {
        return ends_[0];
    }
    loops_.add_and_join(rows_[first + height - 1], pivots_, samples, phase == 1 ? zeros_ : start_, start_,
                        ends_.at(phase % group), spans_[0]);
    return spans_[0];
}

void PivotedFilter::sum_along(const Span& elements, const double* pivots, int side, const Span& rest, std::size_t count,
                              Sums to) {
    std::array<Span, 13> parts;
    int terms = 0;
    int covered = 0;
    for (int level = 0, length = 1; length <= side; ++level, length *= 4) {
        const Sums sums = level == 0 ? elements.sums : spans_.at(level);
        const double area = length * elements.area;
        for (int digit = side / length % 4; digit > 0; --digit, covered += length) {
            parts.at(terms++) = {sums, covered, area};
        }
        if (4 * length <= side) {
            const std::array<Span, 4> quarters{
                {{sums, 0, area}, {sums, length, area}, {sums, 2 * length, area}, {sums, 3 * length, area}}};
            loops_.add_spans(quarters.data(), 4, pivots, count + side - 4 * length, spans_.at(level + 1));
        }
    }
    if (rest.area != 0) {
        parts.at(terms++) = rest;
    }
    loops_.add_spans(parts.data(), terms, pivots, count, to);
}

void PivotedFilter::give(const WindowRow& row) {
    const int side = size_.width;
    const std::size_t samples = row.columns + side - 1;
    const Span columns{sum_columns(row.newest - (size_.height - 1), samples), 0, static_cast<double>(size_.height)};
    if (window_pivots_ == nullptr) {
        sum_along(columns, pivots_, side, {}, row.columns, windows_);
        loops_.finish(windows_, pivots_, row.columns, row.results);
        return;
    }
    const int block = loops_.block;
    const int whole = side / block - 1;
    loops_.sum_blocks(columns, pivots_, side, samples, blocks_);
    sum_along({blocks_.whole, 0, block * columns.area}, blocks_.pivots, whole,
              {blocks_.heads, whole, side % block * columns.area}, (row.columns - 1) / block + 2, middles_);
    loops_.add_ends(columns, pivots_, side, row.columns, middles_, windows_, window_pivots_);
    loops_.finish(windows_, window_pivots_, row.columns, row.results);
}

}  // namespace pixfuse::cpu
