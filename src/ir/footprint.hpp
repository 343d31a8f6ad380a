#pragma once

// A footprint is the pixels about each pixel that a filter combines. The planner turns a small one into stencil taps.
// Any other gets a footprint stage, which loops over a list of taps.

#include "ir/stage.hpp"

namespace pixfuse::ir {

enum class Combine : std::uint8_t {
    /// Of floats, a chain of `fma` from 0, in the order of the taps.
    sum,
    /// In the order of the taps. The `min` of one tap is a copy.
    min,
    max,
    /// Of an odd number of taps, up to 255. NaN if any is.
    median,
};

struct Tap {
    int dy = 0;
    int dx = 0;
    /// An index into `Footprint::weights`.
    int weight = 0;
};

struct Footprint {
    Footprint(Combine how, Border outside, std::vector<Tap> where, std::vector<double> by = {}, bool compiled = false);

    Combine combine;
    Border border;
    std::vector<Tap> taps;
    std::vector<double> weights;
    /// Whether the weights are part of the kernel, rather than arguments.
    bool is_compiled;
    /// The least and the greatest offsets.
    Tap first;
    Tap last;

    /// How far a result depends on its neighbours, either way.
    [[nodiscard]] int reach_y() const { return reach(first.dy, last.dy); }
    [[nodiscard]] int reach_x() const { return reach(first.dx, last.dx); }

    /// Whether some back end may take it as stencil taps.
    [[nodiscard]] bool is_small() const;

    /// As `Instruction::bits`.
    [[nodiscard]] std::uint64_t weight_bits(int index, DType dtype) const;

private:
    [[nodiscard]] int reach(int low, int high) const {
        return std::max(-low, high) + (border == Border::inner ? 1 : 0);
    }
};

/// The farthest that a stencil's taps may be, all its phases together.
inline constexpr int max_stencil_reach = 128;

/// Combines the taps of each plane of `input`, in their own dtype. A `sum` is of floats. It takes `FootprintArguments`.
struct FootprintStage : StoringStage {
    InputStage input;
    Combine combine{};
    Border border{};
};

/// The result's pixel (0, 0) has its footprint about the input's, and the two may differ in size.
struct FootprintArguments : Arguments {
    const Footprint* footprint = nullptr;
    /// As `Instruction::bits`.
    std::uint64_t fill = 0;
    Arguments input;
};

}  // namespace pixfuse::ir
