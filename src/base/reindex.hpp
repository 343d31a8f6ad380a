#pragma once

// Crops, flips, transposes and steps as one kind of thing, so that views and expressions share their rules.

#include <cstdint>

#include "pixfuse/view.hpp"

namespace pixfuse {

struct Offset {
    std::int64_t x = 0;
    std::int64_t y = 0;

    friend bool operator==(const Offset&, const Offset&) = default;
};

/// A new image whose pixel (x, y) is the old one's at `origin + x * right + y * down`.
struct Reindex {
    Offset origin{};
    Offset right{1, 0};
    Offset down{0, 1};
    std::int64_t height = 0;
    std::int64_t width = 0;

    /// Refuses a box that is not wholly inside `shape`.
    static Reindex crop(const Shape& shape, Box box);
    static Reindex flip(const Shape& shape, Flip flip);
    static Reindex transpose(const Shape& shape);

    /// Every so many rows and columns, from the first. Refuses a step under 1.
    static Reindex subsample(const Shape& shape, std::int64_t rows, std::int64_t columns);

    [[nodiscard]] bool is_crop() const { return right == Offset{1, 0} && down == Offset{0, 1}; }

    /// Whether it takes every other row or column of `shape`, or both, from the first.
    [[nodiscard]] bool halves(const Shape& shape) const;

    /// The same as applying `first` and then this.
    [[nodiscard]] Reindex after(const Reindex& first) const;
    [[nodiscard]] Shape apply(Shape shape) const;
    [[nodiscard]] AnyView apply(AnyView view) const;
};

}  // namespace pixfuse
