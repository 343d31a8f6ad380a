#pragma once

// Loads whose `ir::Sampling` is not plain.

#include "cpu/interpreter/tiles.hpp"

namespace pixfuse::cpu {

/// Fills a register with one channel of the tile. It works in `room`, which is as large.
void load_paired(const Operand& operand, const ir::Plane& plane, const Tile& tile, int channel, std::byte* samples,
                 std::byte* room);

}  // namespace pixfuse::cpu
