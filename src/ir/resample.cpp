#include "ir/resample.hpp"

#include <algorithm>

namespace pixfuse::ir {

Region Resample::region_of(const Arguments& source, std::int64_t item) const {
    const int frame = boxes ? boxes->frame_of(item) : static_cast<int>(item);
    if (frame < 0) {
        return {};
    }
    const auto [height, width] = frame_size(source, frame);
    return boxes ? boxes->clip(item, frame, height, width) : Region{frame, 0, 0, width, height};
}

ResampleBounds bounds_of(const Resample& resample, const Arguments& source) {
    const Fitting& fitting = resample.fitting;
    ResampleBounds bounds;
    for (std::size_t i = 0; i < std::max<std::size_t>(resample.frames.size(), 1); ++i) {
        const auto [height, width] = resample.frame_size(source, static_cast<std::int64_t>(i));
        const auto [across, down] = fitting.place(height, width);
        double scale_across = width / static_cast<double>(across.length);
        double scale_down = height / static_cast<double>(down.length);
        if (resample.boxes && fitting.kind != Fitting::stretch) {
            // A box may have any shape, and the rounding of its resized side adds to its scale.
            scale_across = scale_down =
                fitting.kind == Fitting::crop
                    ? std::min(height, width) * (1 + 1.0 / fitting.short_side) / fitting.short_side
                    : 1.5 * std::max(1.0 * height / fitting.height, 1.0 * width / fitting.width);
        }
        bounds = {std::max(bounds.across, scale_across),
                  std::max(bounds.down, scale_down),
                  {std::max(bounds.frame.height, height), std::max(bounds.frame.width, width)}};
    }
    return bounds;
}

}  // namespace pixfuse::ir
