#pragma once

// What an `image` or a `histogram` sweep has a result for: whole images, or else `Arguments::regions`.

#include "cpu/interpreter/tiles.hpp"

namespace pixfuse::cpu {

class Items {
public:
    Items(const ir::ItemArguments& arguments, const Code& code, int tile)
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
        Tiling tiling(tile_, code_.turned, area, code_.short_row);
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
