#pragma once

// A scalar program as the interpreter runs it: one loop for each instruction, over registers that each hold a tile.

#include <vector>

#include "cpu/simd/loops.hpp"
#include "ir/stage.hpp"

namespace pixfuse::cpu {

/// A register has the index of the instruction that fills it.
using Register = ir::Value;

inline constexpr int table_entries = 256;

/// What the registers of a tile may take of the first-level cache.
inline constexpr int cache_budget = 32 * 1024;
inline constexpr int least_tile = unrolled * vector_bytes;

/// Where a program meets memory: the channels of one load or output that it uses.
struct Port {
    struct Channel {
        int index = 0;
        Register value = 0;
        /// Of an output: the value can be computed in place. Of a load: the value is stored as it is.
        bool direct = false;
    };

    int index = 0;
    int size = 0;
    ir::Access access;
    Movers movers;
    std::vector<Channel> channels;
    /// Whether its rows are the `Code::shared_rows`.
    bool shared = false;
};

/// Where a run leaves a total of its tile.
struct TileTotal {
    Register value = ir::no_value;
    int offset = 0;
};

struct Code {
    struct Leaf {
        Register value = 0;
        ir::Instruction instruction;
    };

    /// Steps on values that are the same for a whole image, and the bytes of each result.
    struct UniformStep {
        Step step;
        int size = 0;
    };

    /// Samples in a register.
    int tile = 0;
    /// Rows shorter than this are not worth a tile each, although a tile of several has to be copied.
    int short_row = 0;
    /// Where each register lies in a frame of `frame_bytes`. The tables' registers come last, and are not there.
    std::vector<std::size_t> offsets;
    std::size_t frame_bytes = 0;

    std::vector<Code> tables;
    /// In a table, its value.
    Register result = ir::no_value;

    /// Constants, scalars and uniform loads.
    std::vector<Leaf> uniforms;
    std::vector<UniformStep> uniform_steps;
    bool varies_by_image = false;

    /// Totals, table entries, taps and the results of neighbourhoods, which the caller fills in.
    std::vector<Leaf> inputs;
    std::vector<Port> loads;
    std::vector<Step> steps;
    std::vector<Port> stores;

    /// How the rows of some loads are paired. The second row of a pair reads those no more, and has fewer steps.
    ir::Pairing shared_rows = ir::Pairing::none;
    std::vector<Step> second_row_steps;

    /// The steps from this one on fetch the next tile's memory.
    std::size_t first_fetching = 0;
    /// Whether interleaved outputs are fetched through `Interpreter::ahead`, and not as their channels are joined.
    bool fetches_pixels = false;

    /// Whether an operand is transposed, so that tiles should be square.
    bool transposed = false;
    /// Roughly, in nanoseconds. It depends on the program alone.
    double pixel_time = 0;
};

}  // namespace pixfuse::cpu
