#pragma once

// The tiles of a map-reduce or a histogram, with or without a stencil.

#include <memory>
#include <optional>

#include "cpu/stencil/rows.hpp"

namespace pixfuse::cpu {

class Traversal {
public:
    /// `stencil` is null if the stage has none. With `even_rows`, it leaves out the others.
    Traversal(const ItemTiles& items, const StencilCode* stencil, const ir::Arguments& arguments, Worker& worker,
              bool even_rows = false)
        : items_(items), even_rows_(even_rows) {
        if (stencil != nullptr) {
            rows_.emplace(*stencil, arguments, worker);
        }
    }

    /// Runs `pixels` on each tile of part `task % parts` of item `task / parts`, and calls `f` with the tile.
    template <class F>
    void run(std::int64_t task, std::int64_t parts, Interpreter& pixels, F f) {
        if (rows_) {
            rows_->each_tile(task, parts, pixels, even_rows_, f);
            return;
        }
        items_.each_tile(task, parts, [&](const Tile& tile) {
            pixels.run(tile);
            f(tile);
        });
    }

private:
    const ItemTiles& items_;
    bool even_rows_;
    std::optional<StencilRows> rows_;
};

inline std::unique_ptr<const StencilCode> stencil_code(const ir::Stage& stage) {
    return stage.stencil.is_used ? std::make_unique<const StencilCode>(stage) : nullptr;
}

}  // namespace pixfuse::cpu
