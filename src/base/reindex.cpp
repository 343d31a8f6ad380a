#include "base/reindex.hpp"

#include <algorithm>
#include <cstddef>

#include "base/divide.hpp"
#include "base/fail.hpp"

namespace pixfuse {

Reindex Reindex::crop(const Shape& shape, Box box) {
    if (box.x < 0 || box.y < 0 || box.width < 0 || box.height < 0 || box.width > shape.width - box.x ||
        box.height > shape.height - box.y) {
        fail("crop", "the box at ({}, {}), {} wide and {} high, is not inside the image, which is {} wide and {} high",
             box.x, box.y, box.width, box.height, shape.width, shape.height);
    }
    return {.origin = {box.x, box.y}, .height = box.height, .width = box.width};
}

Reindex Reindex::flip(const Shape& shape, Flip flip) {
    Reindex result{.height = shape.height, .width = shape.width};
    if (flip != Flip::vertical) {
        result.origin.x = shape.width - 1;
        result.right.x = -1;
    }
    if (flip != Flip::horizontal) {
        result.origin.y = shape.height - 1;
        result.down.y = -1;
    }
    return result;
}

Reindex Reindex::transpose(const Shape& shape) {
    return {.right = {0, 1}, .down = {1, 0}, .height = shape.width, .width = shape.height};
}

Reindex Reindex::subsample(const Shape& shape, std::int64_t rows, std::int64_t columns) {
    if (rows < 1 || columns < 1) {
        fail("subsample", "the steps must be at least 1, but they are {} rows and {} columns", rows, columns);
    }
    // A longer step takes the same one pixel, and could overflow a stride.
    rows = std::min(rows, std::max<std::int64_t>(shape.height, 2));
    columns = std::min(columns, std::max<std::int64_t>(shape.width, 2));
    return {.right = {columns, 0},
            .down = {0, rows},
            .height = divide_up(shape.height, rows),
            .width = divide_up(shape.width, columns)};
}

bool Reindex::halves(const Shape& shape) const {
    const auto fits = [](std::int64_t step, std::int64_t from, std::int64_t to) {
        return (step == 1 || step == 2) && to == divide_up(from, step);
    };
    return origin == Offset{} && !is_crop() && fits(right.x, shape.width, width) && fits(down.y, shape.height, height);
}

Reindex Reindex::after(const Reindex& first) const {
    const auto mapped = [&](Offset by) -> Offset {
        return {by.x * first.right.x + by.y * first.down.x, by.x * first.right.y + by.y * first.down.y};
    };
    const Offset moved = mapped(origin);
    return {{first.origin.x + moved.x, first.origin.y + moved.y}, mapped(right), mapped(down), height, width};
}

Shape Reindex::apply(Shape shape) const {
    shape.height = height;
    shape.width = width;
    return shape;
}

AnyView Reindex::apply(AnyView view) const {
    const auto bytes = [old = view.strides](Offset by) { return by.x * old.pixel + by.y * old.row; };
    view.shape = apply(view.shape);
    if (view.data != nullptr && view.shape.samples() != 0) {
        view.data = static_cast<std::byte*>(view.data) + bytes(origin);
    }
    view.strides.pixel = bytes(right);
    view.strides.row = bytes(down);
    return view;
}

}  // namespace pixfuse
