#pragma once

// Checks the caller's boxes, and describes them to the back ends.

#include "graph/node.hpp"
#include "pixfuse/boxes.hpp"

namespace pixfuse::ops {

/// The axis along which a table of boxes lists them.
enum class BoxLayout : std::uint8_t { rows, pixels_in_a_column, pixels_in_a_row };

BoxLayout box_layout(std::string_view operation, const Expr& boxes);

/// Fills in `list`, which has its `frame_count`, for images on `device`. Returns how many boxes there are.
std::int64_t read_boxes(std::string_view operation, const Boxes& boxes, Device device, ir::BoxList& list);

/// For totals over `batch` images on `device`. Null if there are no boxes.
std::shared_ptr<const graph::Regions> regions_of(std::string_view operation, const Boxes& boxes, Device device,
                                                 std::int64_t batch);

}  // namespace pixfuse::ops
