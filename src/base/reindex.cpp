#include "base/reindex.hpp"

#include <cstddef>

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
