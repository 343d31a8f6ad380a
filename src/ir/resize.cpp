#include "ir/resize.hpp"

#include <algorithm>

namespace pixfuse::ir {

Region ResizeArguments::region_of(std::int64_t item) const {
    const std::optional<Regions>& boxes = resize->boxes;
    const int frame = boxes ? boxes->list.frame_of(item) : static_cast<int>(item);
    const auto [rows, columns] = frame_size(frame);
    return boxes ? boxes->list.clip(item, frame, rows, columns) : Region{frame, 0, 0, columns, rows};
}

ResizeBounds ResizeArguments::bounds() const {
    const Fitting& fitting = resize->fitting;
    ResizeBounds bounds;
    for (std::size_t i = 0; i < std::max<std::size_t>(resize->frames.size(), 1); ++i) {
        const auto [height, width] = frame_size(static_cast<std::int64_t>(i));
        const auto [horizontal, vertical] = fitting.place(height, width);
        double scale_horizontal = width / static_cast<double>(horizontal.length);
        double scale_vertical = height / static_cast<double>(vertical.length);
        if (resize->boxes && fitting.kind != Fitting::stretch) {
            // A box may have any shape, and the rounding of its resized side adds to its scale.
            scale_horizontal = scale_vertical =
                fitting.kind == Fitting::crop
                    ? std::min(height, width) * (1 + 1.0 / fitting.short_side) / fitting.short_side
                    : 1.5 * std::max(1.0 * height / fitting.height, 1.0 * width / fitting.width);
        }
        bounds = {std::max(bounds.horizontal, scale_horizontal),
                  std::max(bounds.vertical, scale_vertical),
                  {std::max(bounds.frame.height, height), std::max(bounds.frame.width, width)}};
    }
    return bounds;
}

}  // namespace pixfuse::ir
