#pragma once

// What `resize` and `to_tensor` share.

#include "graph/node.hpp"
#include "ir/resize.hpp"
#include "ops/geometry/boxes.hpp"
#include "pixfuse/tensor.hpp"

namespace pixfuse::ops {

struct Resizing {
    ir::Fitting fitting{};
    ResizeOptions options{};
    double pad = 0;
    /// The images, if they are a list.
    std::span<const Expr> list{};
    Boxes boxes{};
};

/// The node of an image that has pixels to resize.
const graph::Node& resizable(std::string_view operation, const Expr& x);

/// Refuses a size that has a side under 1, or past the limit.
void check_size(std::string_view operation, std::string_view name, Size size);

/// The result has the dtype of `x` if the library's rule is exact in that, and is otherwise a float.
Expr resized(std::string_view operation, const Expr& x, const Resizing& how);

}  // namespace pixfuse::ops
