#pragma once

// The parameters of the footprint kernel. The host and the device both compile this file, so it includes nothing.

namespace pixfuse::gpu {

struct FootprintTap {
    int dy, dx;
    /// As `ir::Instruction::bits`, like the fill.
    unsigned long long weight;
};

struct FootprintTaps {
    static constexpr int most_near = 16;

    unsigned long long fill;
    long long count;
    /// The least and the greatest offsets.
    int top, left, bottom, right;
    /// A few taps are in the parameters, and more are in device memory.
    const FootprintTap* far;
    FootprintTap near[most_near];
};

}  // namespace pixfuse::gpu
