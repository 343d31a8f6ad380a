#pragma once

// Pictures of a comparison, for people to look at.

#include <array>

#include "compare/judge.hpp"
#include "pixfuse/statistics.hpp"

namespace pixfuse::cli {

/// Evenly spaced colours whose lightness rises steadily, from the smallest difference to the largest.
inline constexpr std::array<std::array<int, 3>, 6> heat_colours{
    {{84, 24, 168}, {156, 36, 160}, {208, 72, 120}, {240, 122, 78}, {253, 182, 46}, {245, 248, 70}}};

struct HeatMap {
    Image picture;       ///< RGB, on the CPU.
    double hottest = 0;  ///< The difference that has the last colour; 0 if no finite one exceeds the tolerance.
};

/// The sample values that are drawn as black and as white: the data range, or the range of B if that is not known.
Interval shown_span(const Evidence& evidence);

/// The pixels that differ, in colour over B in dim grey, with a ring about the worst. It is shrunk by a whole factor
/// until no side exceeds `longest_side`, and each block then shows its worst pixel, so that a lone one stays visible.
HeatMap draw_heat_map(const Evidence& evidence, Interval span, std::int64_t longest_side = INT32_MAX);

/// A and B as u8 on one scale, on the CPU and shrunk likewise.
std::array<Image, 2> draw_previews(const Evidence& evidence, Interval span, std::int64_t longest_side);

}  // namespace pixfuse::cli
