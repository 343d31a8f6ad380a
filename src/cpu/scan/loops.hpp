#pragma once

// X

#include "cpu/simd/loops.hpp"

namespace pixfuse::cpu {

/// Continues a summed-area table over a dense tile. `above` holds the table's row above the tile, and `left` the sum
/// of each row up to the tile; both move on past it. It prefetches as much as `table` holds from `ahead`. Null if
/// there is no loop for the pair, as for `column_sum`.
using ScanLoop = void (*)(const void* samples, std::size_t rows, std::size_t columns, void* above, void* left,
                          void* table, const void* ahead);
ScanLoop scan_loop(DType dtype, DType totals);

}  // namespace pixfuse::cpu
