#pragma once

// Sizes, places, windows and borders.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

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

/// What lies past the edge of an image `abcd`, as in `numpy.pad`. It repeats as often as is needed.
enum class Border : std::uint8_t {
    reflect,    ///< dcb|abcd|cba
    symmetric,  ///< cba|abcd|dcb
    edge,       ///< aaa|abcd|ddd
    wrap,       ///< bcd|abcd|abc
    constant,
};

struct BorderOptions {
    /// `reflect`, unless the function says otherwise.
    std::optional<Border> border{};
    /// The constant. Any other border takes none, and an image of integers only one that its dtype holds.
    double fill = 0;
};

/// Weights in row order: a filter's kernel, or a colour matrix.
struct Matrix {
    Matrix(int rows, int columns, std::vector<double> values)
        : rows(rows), columns(columns), values(std::move(values)) {}

    /// `{{1, 2}, {3, 4}}`. Rows of different lengths are refused.
    Matrix(std::initializer_list<std::initializer_list<double>> given);

    int rows;
    int columns;
    std::vector<double> values;
};

}  // namespace pixfuse
