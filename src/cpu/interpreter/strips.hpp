#pragma once

// Cuts images into bands of strips, for stages that stream rows through a window.

#include "cpu/interpreter/tiles.hpp"

namespace pixfuse::cpu {

/// An empty image has one part, with nothing in it.
struct Strips {
    Strips(const ir::Arguments& arguments, WindowSize window, int least_strip) {
        constexpr std::int64_t parts_in_all = 128;
        // A filter's own width keeps its lines in the cache, and a wide window needs more to repay its margins.
        const std::int64_t widest =
            std::max<std::int64_t>(least_strip, round_up(std::int64_t{4} * window.width, vector_bytes));
        const std::int64_t width = std::max<std::int64_t>(arguments.width, 1);
        columns = std::min(width, round_up(divide_up(width, divide_up(width, widest)), vector_bytes));
        strips = divide_up(width, columns);
        // Each band reads a window's height of rows before it gives any.
        const std::int64_t least_rows = std::max(window.height, 48);
        const std::int64_t wanted = divide_up(parts_in_all, strips * std::max<std::int64_t>(arguments.batch, 1));
        bands = std::clamp<std::int64_t>(arguments.height / least_rows, 1, wanted);
    }

    [[nodiscard]] std::int64_t parts() const { return bands * strips; }

    [[nodiscard]] Tile area(const ir::Arguments& arguments, std::int64_t task) const {
        const std::int64_t band = task % parts() / strips;
        const std::int64_t y = part_start(arguments.height, bands, band);
        const std::int64_t x = task % strips * columns;
        return {task / parts(), y, x, part_start(arguments.height, bands, band + 1) - y,
                std::min(columns, arguments.width - x)};
    }

    std::int64_t columns;
    std::int64_t strips;
    std::int64_t bands;
};

}  // namespace pixfuse::cpu
