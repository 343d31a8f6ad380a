#pragma once

// An accumulator of a projection, whose totals are an array.

#include "cpu/interpreter/builder.hpp"
#include "cpu/interpreter/interpreter.hpp"

namespace pixfuse::cpu {

/// One `sum`, `min` or `max` for each row, as `total_loop` gives them.
LinesLoop row_loop(Reduction reduction, DType dtype);

class LineAccumulator {
public:
    /// The rows that totals of twice their width hold.
    static constexpr std::int64_t short_rows = 256;

    /// One thread's totals of a block of lines.
    struct Totals {
        std::byte* data;
        /// u8 and u16 add up faster in totals of twice their width, which `flush` moves to `data`. Null if not in use.
        std::byte* shorts;
    };

    /// Adds to `prologue` what the accumulator needs computed.
    LineAccumulator(const ir::Accumulator& accumulator, CodeBuilder& prologue);

    [[nodiscard]] int sample_size() const { return size_of(dtype_); }
    [[nodiscard]] std::int64_t total_size() const { return total_size_; }
    /// Whether the order of the samples plays no part.
    [[nodiscard]] bool exact() const { return reduction_ != Reduction::sum || !is_float(dtype_); }
    /// 0 if it has no `Totals::shorts`.
    [[nodiscard]] std::int64_t short_size() const { return add_shorts_ == nullptr ? 0 : 2 * sample_size(); }

    void reset(std::byte* totals, std::int64_t count) const;

    /// Takes in the tile that `pixels` has just run, whose first column has the total at `line`.
    void add_columns(Interpreter& pixels, const Tile& tile, Totals totals, std::int64_t line) const;

    /// The same for rows. Given `room` for a tile, it transposes them first, which is faster for short ones.
    void add_rows(Interpreter& pixels, const Tile& tile, Totals totals, std::int64_t line, std::byte* room) const;

    /// Empties `totals.shorts`, if they are in use.
    void flush(Totals totals, std::int64_t count) const;

    void merge(std::byte* totals, const std::byte* others, std::int64_t count) const {
        merge_(others, 1, count, totals, others);
    }

    void read(const std::byte* totals, std::size_t count, ir::Field field, std::byte* out) const;

private:
    void add(const std::byte* samples, std::int64_t rows, std::int64_t columns, Totals totals, std::int64_t line,
             const std::byte* ahead) const;

    Reduction reduction_;
    DType dtype_{};
    std::vector<Register> values_;
    std::int64_t total_size_ = 0;
    Movers movers_;
    LinesLoop add_rows_ = nullptr;
    LinesLoop add_columns_ = nullptr;
    LinesLoop add_shorts_ = nullptr;
    LinesLoop merge_ = nullptr;
    LinesLoop merge_shorts_ = nullptr;
};

}  // namespace pixfuse::cpu
