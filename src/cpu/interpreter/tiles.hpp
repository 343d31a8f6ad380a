#pragma once

// How an image is cut up. Nothing here depends on the number of threads.

#include <algorithm>
#include <cstdint>

#include "cpu/dtypes.hpp"
#include "cpu/interpreter/code.hpp"

namespace pixfuse::cpu {

/// A rectangle of one image. Registers hold a tile's samples in row order, with no gaps.
struct Tile {
    std::int64_t image = 0;
    std::int64_t y = 0;
    std::int64_t x = 0;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    /// Where the tile that will probably come next starts, relative to this one.
    std::int64_t next_y = 0;
    std::int64_t next_x = 0;

    [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(rows * columns); }

    /// One of its rows, when they are taken in turn.
    [[nodiscard]] Tile row(std::int64_t i) const {
        const bool last = i + 1 == rows;
        return {image, y + i, x, 1, columns, last ? next_y - i : 1, last ? next_x : 0};
    }
};

/// The start of part `index`, when `count` things are shared evenly between `parts`.
inline std::int64_t part_start(std::int64_t count, std::int64_t parts, std::int64_t index) {
    return parts == 1 ? count * index : count / parts * index + std::min(index, count % parts);
}

/// The tiles of an area, in row order.
class Tiling {
public:
    /// Rows shorter than `short_row` share a tile.
    Tiling(int samples, bool transposed, const Tile& area, std::int64_t short_row = least_tile) : area_(area) {
        if (area.rows * area.columns <= samples && (area.rows <= 1 || area.columns < short_row || transposed)) {
            rows_ = area.rows;
            columns_ = area.columns;
            count_ = area.size() == 0 ? 0 : 1;
            return;
        }
        const std::int64_t height =
            transposed ? std::min<std::int64_t>(area.rows, samples < 4096 ? 16 : (samples < max_tile ? 64 : 128)) : 1;
        const std::int64_t widest = samples / height / 16 * 16;
        per_row_ = divide_up(area.columns, widest);
        columns_ = per_row_ == 1 ? area.columns : std::min(widest, round_up(divide_up(area.columns, per_row_), 64));
        per_row_ = divide_up(area.columns, columns_);
        rows_ = per_row_ == 1 && (transposed || columns_ < short_row) ? samples / columns_ : height;
        count_ = per_row_ * divide_up(area.rows, rows_);
    }

    /// `dense` says that tiles of several rows can still be read in place.
    Tiling(const Code& code, const Tile& area, bool dense = false)
        : Tiling(code.tile, code.transposed, area, dense ? max_tile : code.short_row) {}

    /// Has the tiles of rows that take several come two rows at a time, each followed by the one below it.
    void pair_rows() {
        if (rows_ == 1 && per_row_ > 1) {
            paired_ = true;
            rows_ = 2;
            count_ = per_row_ * divide_up(area_.rows, rows_);
        }
    }

    /// Calls `f` with each tile of one of `parts`, in `image`.
    template <class F>
    void each(std::int64_t image, std::int64_t part, std::int64_t parts, F f) const {
        const std::int64_t first = part_start(count_, parts, part);
        std::int64_t y = first == 0 ? 0 : first / per_row_ * rows_;
        std::int64_t x = first == 0 ? 0 : first % per_row_ * columns_;
        for (std::int64_t left = part_start(count_, parts, part + 1) - first; left > 0; --left) {
            const bool wraps = x + columns_ >= area_.columns;
            const Tile tile{image,
                            area_.y + y,
                            area_.x + x,
                            std::min(rows_, area_.rows - y),
                            std::min(columns_, area_.columns - x),
                            wraps ? rows_ : 0,
                            wraps ? -x : columns_};
            const std::int64_t pieces = paired_ ? tile.rows : 1;
            for (std::int64_t i = 0; i < pieces; ++i) {
                f(paired_ ? tile.row(i) : tile);
            }
            y += tile.next_y;
            x += tile.next_x;
        }
    }

    template <class F>
    void each(F f) const {
        each(area_.image, 0, 1, f);
    }

private:
    Tile area_;
    std::int64_t rows_ = 0;
    std::int64_t columns_ = 0;
    std::int64_t per_row_ = 1;
    std::int64_t count_ = 0;
    bool paired_ = false;
};

/// One channel of an operand, from a tile's first pixel on.
inline Grid grid_of(const ir::Plane& plane, const Tile& tile, int channel) {
    const Strides& by = plane.strides;
    return {plane.data + tile.image * by.batch + tile.y * by.row + tile.x * by.pixel + channel * by.channel, by.row,
            by.pixel, tile.next_y * by.row + tile.next_x * by.pixel};
}

class ItemTiles {
public:
    ItemTiles(const ir::ItemArguments& arguments, const Code& code, int tile)
        : arguments_(arguments),
          tile_(tile),
          code_(code),
          whole_(tiling_of({.rows = arguments.height, .columns = arguments.width})) {}

    /// Of a typical item. It depends on sizes and boxes alone.
    [[nodiscard]] std::int64_t pixels() const {
        if (arguments_.regions == nullptr || arguments_.batch == 0) {
            return arguments_.height * arguments_.width;
        }
        const std::int64_t samples = std::min<std::int64_t>(arguments_.batch, 32);
        std::int64_t total = 0;
        for (std::int64_t i = 0; i < samples; ++i) {
            total += static_cast<std::int64_t>(box(part_start(arguments_.batch, samples, i)).size());
        }
        return total / samples;
    }

    /// Calls `f` with each tile of part `task % parts` of item `task / parts`.
    template <class F>
    void each_tile(std::int64_t task, std::int64_t parts, F f) const {
        const bool whole = arguments_.regions == nullptr;
        const Tile area = whole ? Tile{.image = task / parts} : box(task / parts);
        (whole ? whole_ : tiling_of(area)).each(area.image, task % parts, parts, f);
    }

private:
    [[nodiscard]] Tiling tiling_of(const Tile& area) const {
        Tiling tiling(tile_, code_.transposed, area, code_.short_row);
        if (code_.shared_rows != ir::Pairing::none) {
            tiling.pair_rows();
        }
        return tiling;
    }

    [[nodiscard]] Tile box(std::int64_t item) const {
        const ir::Region region = arguments_.regions->at(static_cast<int>(item), static_cast<int>(arguments_.height),
                                                         static_cast<int>(arguments_.width));
        return {region.frame, region.y, region.x, region.height, region.width};
    }

    const ir::ItemArguments& arguments_;
    int tile_;
    const Code& code_;
    Tiling whole_;
};

}  // namespace pixfuse::cpu
