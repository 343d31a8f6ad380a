#pragma once

// What decoding and encoding video frames share.

#include <string_view>

#include "pixfuse/camera.hpp"

namespace pixfuse::ops {

struct YuvLayout {
    /// Refuses an unknown format.
    YuvLayout(std::string_view operation, YuvFormat format);

    /// 1 if luma and chroma alternate in one plane, 2 if U and V do, and otherwise 3.
    int planes;
    bool halves_width;
    bool halves_height;
    /// Whether V comes before U, or in one plane, chroma before luma.
    bool is_swapped;
    int bits;
    /// How far a sample lies above the low end of its word.
    int shift;

    [[nodiscard]] DType dtype() const { return bits == 8 ? DType::u8 : DType::u16; }
};

struct YuvLevels {
    /// Refuses an unknown matrix or range.
    YuvLevels(std::string_view operation, YuvMatrix matrix, YuvRange range, int bits);

    /// The shares of red and blue in luma.
    double red;
    double blue;
    /// The levels of RGB in one of luma, and in one of chroma.
    double luma_step;
    double chroma_step;
    /// Of luma, of chroma and of RGB.
    std::int64_t black;
    std::int64_t middle;
    std::int64_t white;
};

}  // namespace pixfuse::ops
