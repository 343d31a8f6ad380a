#pragma once

// The resample core: each item of the output is a region of a frame, resized, placed and padded.

#include <bit>
#include <optional>

#include "ir/resample_passes.hpp"
#include "ir/stage.hpp"

namespace pixfuse::ir {

/// Which passes of resample_passes.hpp run.
enum class Arithmetic : std::uint8_t {
    copy,          ///< Any dtype.
    real,          ///< f32 or f64.
    pillow_bytes,  ///< u8.
    opencv_bytes,  ///< u8.
    area_bytes,    ///< From f32 to u8.
};

enum class BoxesOn : std::uint8_t { nowhere, host, gpu };

/// `CoreForm::details`.
struct ResampleForm {
    Rule rule{};
    Arithmetic arithmetic{};
    BoxesOn boxes{};
    /// Whether the frames are `Arguments::listed`, rather than the source's batch.
    bool listed = false;

    static ResampleForm of(CoreForm form) { return std::bit_cast<ResampleForm>(form.details); }
};

struct FrameSize {
    int height = 0;
    int width = 0;
};

struct Resample final : CoreSpec {
    explicit Resample(ResampleForm form) : CoreSpec({CoreKind::resample, std::bit_cast<std::uint32_t>(form)}) {}

    Fitting fitting;
    /// Laid out as `Instruction::bits`, in the dtype of the result.
    std::uint64_t pad = 0;
    Quirks quirks;
    /// Of each listed frame.
    std::vector<FrameSize> frames;
    std::optional<BoxList> boxes;
    std::shared_ptr<const void> box_owner;

    [[nodiscard]] FrameSize frame_size(const Arguments& source, std::int64_t frame) const {
        return frames.empty() ? FrameSize{static_cast<int>(source.height), static_cast<int>(source.width)}
                              : frames[frame];
    }

    /// Unless the boxes are on a GPU.
    [[nodiscard]] Region region_of(const Arguments& source, std::int64_t item) const;
};

/// Bounds on the items of a run, from sizes alone: no box is read.
struct ResampleBounds {
    /// Source pixels for each output pixel.
    double across = 0;
    double down = 0;
    FrameSize frame;
};

ResampleBounds bounds_of(const Resample& resample, const Arguments& source);

}  // namespace pixfuse::ir
