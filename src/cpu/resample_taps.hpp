#pragma once

// The taps of a range of outputs along one axis, as the blend loops take them.

#include <vector>

#include "cpu/simd/resample.hpp"

namespace pixfuse::cpu {

class AxisTaps {
public:
    /// Of the outputs from `begin` up to `end`. It does nothing if they are the ones that it has.
    void compute(ir::Rule rule, const PassLoops& loops, const ir::Axis& axis, const ir::AreaRounding& rounding,
                 std::int64_t begin, std::int64_t end);

    /// Their lines count from `lines.front()` across, and are places in `lines` down.
    std::vector<Run> runs;
    /// The source's coordinates that some tap reads, in order. Across, only the first and the last.
    std::vector<int> lines;

    [[nodiscard]] const std::byte* weights() const { return reinterpret_cast<const std::byte*>(weights_.data()); }

private:
    std::array<std::int64_t, 5> key_{};
    std::vector<double> exact_;
    std::vector<double> weights_;
};

}  // namespace pixfuse::cpu
