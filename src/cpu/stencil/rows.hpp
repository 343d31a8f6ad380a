#pragma once

// Runs a stage's stencil. A task takes bands of strips, and streams their rows through the phases. Each phase is an
// interpreter whose results go straight into line buffers, and whose taps are pointers into earlier ones.

#include "cpu/interpreter/interpreter.hpp"

namespace pixfuse::cpu {

class StencilCode {
public:
    explicit StencilCode(const ir::Stage& stage);

    /// Of all the phases, as `Code::pixel_time`.
    [[nodiscard]] double pixel_time() const;

    /// How many parts an image can be cut into, up to `wanted`. It depends on sizes alone.
    [[nodiscard]] std::int64_t parts_within(std::int64_t wanted, const ir::Arguments& arguments) const;

private:
    friend class StencilRows;

    struct Result {
        int buffer;
        Register value;
        /// Whether a step can write it into the buffer.
        bool in_place;
    };

    struct Phase {
        Code code;
        std::vector<Result> results;
    };

    [[nodiscard]] std::int64_t strip_columns(const ir::Arguments& arguments) const;
    [[nodiscard]] std::int64_t most_bands(const ir::Arguments& arguments) const;

    const ir::Stencil& stencil_;
    std::vector<Phase> phases_;
    /// The samples that a line has on either side of its strip.
    std::int64_t padding_ = 0;
    std::int64_t widest_strip_ = 0;
};

/// One thread's line buffers.
class StencilRows {
public:
    StencilRows(const StencilCode& code, const ir::Arguments& arguments, Worker& worker);

    /// Runs `last`, the interpreter of the stage's prologue, on each tile of part `task % parts` of image
    /// `task / parts`, and calls `f` with the tile. With `even_rows`, only on those.
    template <class F>
    void each_tile(std::int64_t task, std::int64_t parts, Interpreter& last, bool even_rows, F f) {
        const std::int64_t strips = divide_up(arguments_.width, strip_columns_);
        const std::int64_t bands = strips == 0 ? 0 : std::min(divide_up(parts, strips), code_.most_bands(arguments_));
        const std::int64_t end = part_start(bands * strips, parts, task % parts + 1);
        for (std::int64_t cell = part_start(bands * strips, parts, task % parts); cell < end; ++cell) {
            image_ = task / parts;
            left_ = cell % strips * strip_columns_;
            right_ = std::min(left_ + strip_columns_, arguments_.width);
            const std::int64_t top = part_start(arguments_.height, bands, cell / strips);
            const std::int64_t bottom = part_start(arguments_.height, bands, cell / strips + 1);
            for (std::int64_t y = top - 2 * code_.stencil_.lead(); y < bottom; ++y) {
                advance(y, top);
                if (y >= top && (!even_rows || y % 2 == 0)) {
                    each_piece(last, y, left_, right_, [&](const Tile& tile, std::int64_t /*x*/) {
                        last.compute(tile.size());
                        f(tile);
                    });
                }
            }
        }
    }

private:
    /// Its rows are a ring. The one after them holds the fill.
    struct Lines {
        std::byte* data;
        std::int64_t pitch;
        int size;
        int rows;
        std::int64_t newest_row;
        std::int64_t newest_slot;
    };

    /// Calls `f(tile, x)` for the pieces of columns `left` up to `right` of row `y`, each ready to compute. Where the
    /// stage wraps, the tile is in the image and `x` may be outside it.
    template <class F>
    void each_piece(Interpreter& pixels, std::int64_t y, std::int64_t left, std::int64_t right, F f) {
        const std::int64_t width = arguments_.width;
        const std::int64_t row = ir::source_index(ir::Border::wrap, y, arguments_.height);
        const std::int64_t tile = pixels.code().tile;
        const std::int64_t longest =
            right - left <= tile ? tile
                                 : round_up(divide_up(right - left, divide_up(right - left, tile)), vector_bytes);
        for (std::int64_t x = left; x < right;) {
            const std::int64_t column = ir::source_index(ir::Border::wrap, x, width);
            const Tile piece{image_, row, column, 1, std::min({longest, right - x, width - column}), 1, 0};
            pixels.begin(piece);
            for (const auto& [value, tap] : pixels.code().inputs) {
                pixels.place(value, tapped(tap.index, y + tap.part, x + code_.stencil_.column_of(tap)));
            }
            f(piece, x);
            x += piece.columns;
        }
    }

    /// Runs each phase that the prologue's rows from `top` on need, on the row that it has when the prologue has `y`.
    void advance(std::int64_t y, std::int64_t top);

    /// Sets what the border puts in columns `left` up to `right` of a row.
    void add_border(int buffer, std::int64_t y, std::int64_t left, std::int64_t right);

    [[nodiscard]] std::byte* at(int buffer, std::int64_t slot, std::int64_t x) const {
        const Lines& lines = lines_[buffer];
        return lines.data + slot * lines.pitch + (x - left_ + code_.padding_) * lines.size;
    }

    [[nodiscard]] std::int64_t slot_of(int buffer, std::int64_t y) const {
        // A division would take longer than many a step.
        const Lines& lines = lines_[buffer];
        const std::int64_t slot = lines.newest_slot - (lines.newest_row - y);
        return slot < 0 ? slot + lines.rows : slot;
    }

    [[nodiscard]] std::byte* tapped(int buffer, std::int64_t y, std::int64_t x) const {
        const ir::LineBuffer& spec = code_.stencil_.buffers[buffer];
        if (spec.border == ir::Border::wrap) {
            return at(buffer, slot_of(buffer, y), x);
        }
        const std::int64_t row = ir::source_index(spec.border, y, arguments_.height);
        return at(buffer, row < 0 ? spec.rows : slot_of(buffer, row), x);
    }

    const StencilCode& code_;
    const ir::Arguments& arguments_;
    std::int64_t strip_columns_;
    Interpreter* phases_;
    Lines* lines_;
    std::int64_t image_ = 0;
    std::int64_t left_ = 0;
    std::int64_t right_ = 0;
};

}  // namespace pixfuse::cpu
