#pragma once

// The taps of a range of outputs along one axis, as the blend loops take them.

#include <vector>

#include "cpu/resize/loops.hpp"
#include "cpu/threads.hpp"

namespace pixfuse::cpu {

class AxisTaps {
public:
    /// Of the outputs from `begin` up to `end`. It does nothing, and gives false, if they are the ones that it has.
    bool compute(ir::Rule rule, const PassLoops& loops, const ir::Axis& axis, const ir::AreaRounding& rounding,
                 std::int64_t begin, std::int64_t end);

    /// Horizontal taps count from `lines.front()`, and vertical ones are places in `lines`.
    std::vector<Run> runs;
    /// The source's coordinates that some tap reads, in order. Across, only the first and the last.
    std::vector<int> lines;

    [[nodiscard]] const std::byte* weights() const { return reinterpret_cast<const std::byte*>(weights_.data()); }

private:
    std::array<std::int64_t, 5> key_{};
    std::vector<double> exact_;
    std::vector<double> weights_;
};

/// Horizontal taps, laid out for a `PermuteLoop`.
class PermutedTaps {
public:
    /// Leaves `loop` null if none of `loops` can take them.
    void compute(const PermuteLoops& loops, const AxisTaps& horizontal, Worker& worker);

    PermuteLoop loop = nullptr;
    PermuteTable table;

private:
    std::vector<int> starts_;
    LazyScratch lanes_;
};

}  // namespace pixfuse::cpu
