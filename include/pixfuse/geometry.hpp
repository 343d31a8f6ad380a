#pragma once

// Sizes and places, in pixels.

#include <cstdint>

namespace pixfuse {

inline constexpr int max_channels = 16;

/// The extent of a batch of images. Sides are under 2^31, and may be 0.
struct Shape {
    std::int64_t height = 0;
    std::int64_t width = 0;
    int channels = 1;
    std::int64_t batch = 1;

    [[nodiscard]] constexpr std::int64_t samples() const { return height * width * channels * batch; }
    friend constexpr bool operator==(const Shape&, const Shape&) = default;
};

struct Size {
    std::int64_t height = 0;
    std::int64_t width = 0;

    friend constexpr bool operator==(const Size&, const Size&) = default;
};

/// A rectangle of pixels, from its top left corner.
struct Box {
    std::int64_t x = 0;
    std::int64_t y = 0;
    std::int64_t width = 0;
    std::int64_t height = 0;
};

enum class Flip : std::uint8_t {
    horizontal = 1,  ///< Left becomes right.
    vertical = 2,    ///< Top becomes bottom.
    both = 3,
};

inline constexpr int max_window_side = 255;

/// A window that is centred on its pixel, so each side is odd, from 1 to `max_window_side`. One number is a square.
struct WindowSize {
    constexpr WindowSize(int side) : height(side), width(side) {}
    constexpr WindowSize(int height, int width) : height(height), width(width) {}

    int height;
    int width;
};

}  // namespace pixfuse
