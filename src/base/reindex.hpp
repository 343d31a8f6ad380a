#pragma once

// Crops, flips and transposes as one kind of thing, so that views and expressions share their rules.

#include <cstdint>

#include "pixfuse/view.hpp"

namespace pixfuse {

struct Offset {
    std::int64_t x = 0;
    std::int64_t y = 0;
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

    /// The same as applying `first` and then this.
    [[nodiscard]] Reindex after(const Reindex& first) const;
    [[nodiscard]] Shape apply(Shape shape) const;
    [[nodiscard]] AnyView apply(AnyView view) const;
};

}  // namespace pixfuse
