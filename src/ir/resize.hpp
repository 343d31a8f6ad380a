#pragma once

// The resize stage: each item of the output is a region of a frame, resized, placed and padded.

#include <memory>
#include <optional>

#include "ir/shared/resize_passes.hpp"
#include "ir/stage.hpp"

namespace pixfuse::ir {

/// Which passes of resize_passes.hpp run.
enum class Arithmetic : std::uint8_t {
    copy,          ///< Any dtype.
    real,          ///< f32 or f64.
    pillow_bytes,  ///< u8.
    opencv_bytes,  ///< u8.
    area_bytes,    ///< From f32 to u8.
};

/// What a resize's kernel is specialised for.
struct ResizeMethod {
    Rule rule{};
    Arithmetic arithmetic{};
    bool has_boxes = false;
    /// Whether the frames are `ResizeArguments::listed`, rather than the input's batch.
    bool listed = false;
};

struct FrameSize {
    int height = 0;
    int width = 0;
};

struct ResizeSpec {
    ResizeMethod method;
    Fitting fitting{};
    /// Laid out as `Instruction::bits`, in the dtype of the result.
    std::uint64_t pad = 0;
    Quirks quirks{};
    /// Of each listed frame.
    std::vector<FrameSize> frames{};
    /// One box for each item, and what keeps a table on the host alive.
    std::optional<Regions> boxes{};
    std::shared_ptr<const void> box_owner{};
};

/// Resizes the planes of `input`, whose results the prologue reads beside its loads. It takes `ResizeArguments`.
struct ResizeStage : StoringStage {
    InputStage input;
    ResizeMethod method;
};

/// Bounds on the items of a run, from sizes alone: no box is read.
struct ResizeBounds {
    /// Input pixels for each output pixel.
    double horizontal = 0;
    double vertical = 0;
    FrameSize frame;
};

struct ResizeArguments : Arguments {
    const ResizeSpec* resize = nullptr;
    Arguments input;
    /// For a list of frames: each of the input's loads in every frame, one load after another.
    std::span<const Plane> listed{};

    [[nodiscard]] FrameSize frame_size(std::int64_t frame) const {
        return resize->frames.empty() ? FrameSize{static_cast<int>(input.height), static_cast<int>(input.width)}
                                      : resize->frames[frame];
    }

    /// Unless the boxes are on a GPU.
    [[nodiscard]] Region region_of(std::int64_t item) const;

    [[nodiscard]] ResizeBounds bounds() const;
};

}  // namespace pixfuse::ir
