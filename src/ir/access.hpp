#pragma once

// How a stage reads or writes one image: the pattern that its kernel is specialised for, and the memory of one call.

#include <cstddef>
#include <cstdint>

#include "ir/shared/sampling.hpp"
#include "pixfuse/view.hpp"

namespace pixfuse::ir {

/// What a stage may assume about an operand's strides. `Plane::strides` are right whatever the pattern.
enum class Pattern : std::uint8_t {
    row,      ///< Along a row, pixels are `step` samples apart.
    column,   ///< Down a column, pixels are `step` samples apart: a transposed image.
    uniform,  ///< One value for each image and channel. Only loads are uniform.
    general,
};

struct Access {
    DType dtype{};
    int channels = 1;
    Pattern pattern = Pattern::general;
    /// For `row` and `column`: from -16 to 16, and not 0.
    int step = 0;
    /// For `row` and `column`: the signed samples between channels that lie within one step (1 for one channel), or 0
    /// if each channel is a plane of its own. The samples that a step has to spare are someone else's: they are never
    /// written, and may be read only between the first and the last sample of a row.
    int channel_step = 0;
    /// Of a load. Unless it is plain, the pattern is `general`, the strides are those of the stored pixels, and so are
    /// the steps, if they have a `row` pattern. Coordinates have a `step` of 1 if they count the columns, and a
    /// `channel_step` of 1 if they count the rows.
    /// A paired output is halved: it keeps its pattern, and takes the first pixel of each pair.
    Sampling sampling{};
    /// Whether such stored pixels have a `column` pattern.
    bool stored_transposed = false;

    /// Channels in order, with nothing between them or between pixels.
    [[nodiscard]] bool packed() const { return pattern == Pattern::row && step == channels && channel_step == 1; }

    friend bool operator==(const Access&, const Access&) = default;
};

/// Where an image is. The pointer is aligned to its sample size and no more.
struct Plane {
    std::byte* data = nullptr;
    Strides strides{};
};

}  // namespace pixfuse::ir
