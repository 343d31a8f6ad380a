#pragma once

// Stencils within a stage. Rows stream through a few phases, each of which is a program that fills line buffers. Later
// phases, and last of all the stage's prologue, read those at fixed offsets. For a 5 x 5 blur of a grey image:
//
//   phase 0, 2 rows ahead:   load, and make grey       -> buffer 0, of 5 rows
//   phase 1:                 add 5 vertical taps of it -> buffer 1, of 1 row
//   the prologue:            add 5 horizontal taps of that, and store

#include <vector>

#include "ir/program.hpp"
#include "ir/shared/border.hpp"

namespace pixfuse::ir {

/// The latest rows of one value, with what a border puts around them.
struct LineBuffer {
    int phase = 0;
    Value value = no_value;
    DType dtype{};
    /// Either all the buffers of a stage wrap, or none does.
    Border border{};
    /// A scalar or a constant.
    Instruction fill;
    /// The farthest taps, either way, in pixels.
    int reach_y = 0;
    int reach_x = 0;
    /// How many it holds, up to the one that its phase has just made.
    int rows = 1;
};

struct Phase {
    /// It uses the stage's loads, scalars and tables.
    Program program;
    /// How many rows it runs ahead of the prologue, which is also how many more it needs above and below.
    int lead = 0;
    /// How many more pixels it needs to the left and to the right.
    int margin = 0;
};

struct Stencil {
    /// Whether the stage runs row by row. One that only has halved outputs does too.
    bool is_used = false;
    std::vector<Phase> phases;
    std::vector<LineBuffer> buffers;
    /// If the stage takes interleaved channels as pixels, how many make a true one.
    int channels = 1;

    [[nodiscard]] int lead() const { return phases.empty() ? 0 : phases.front().lead; }

    /// The widest margin, in the stage's own pixels.
    [[nodiscard]] int halo() const { return phases.empty() ? 0 : phases.front().margin * channels; }

    [[nodiscard]] bool wraps() const { return !buffers.empty() && buffers.front().border == Border::wrap; }

    /// How far along its row a `tap` is, in the stage's own pixels.
    [[nodiscard]] int column_of(const Instruction& tap) const { return static_cast<int>(tap.bits) * channels; }
};

}  // namespace pixfuse::ir
