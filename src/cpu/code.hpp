#pragma once

// A scalar program as the interpreter runs it: one loop for each instruction, over registers that each hold a tile.

#include <optional>
#include <span>
#include <vector>

#include "cpu/simd/loops.hpp"
#include "ir/stage.hpp"

namespace pixfuse::cpu {

/// A register has the index of the instruction that fills it.
using Register = ir::Value;

inline constexpr int table_entries = 256;

/// The channels of one load or output that a program uses.
struct Operand {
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
};

struct Code {
    struct Source {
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
    /// Where each register lies in a frame of `frame_bytes`. The tables' registers come last, and are not there.
    std::vector<std::size_t> offsets;
    std::size_t frame_bytes = 0;

    std::vector<Code> tables;
    /// In a table, its value.
    Register result = ir::no_value;

    /// Constants, scalars and uniform loads.
    std::vector<Source> uniforms;
    std::vector<UniformStep> uniform_steps;
    bool varies_by_image = false;

    /// Totals and table entries, which the caller fills in.
    std::vector<Source> inputs;
    std::vector<Operand> loads;
    std::vector<Step> steps;
    std::vector<Operand> stores;

    /// Whether an operand is transposed, so that tiles should be square.
    bool turned = false;
    /// Roughly, in nanoseconds. It depends on the program alone.
    double pixel_time = 0;
};

/// Adds what the sinks need to a program, and then compiles it.
class CodeBuilder {
public:
    CodeBuilder(const ir::Stage& stage, const ir::Program& program);

    [[nodiscard]] DType dtype(ir::Value value) const { return program_[value].dtype; }

    ir::Value add(const ir::Instruction& instruction);
    ir::Value convert(ir::Value value, DType to);
    /// `value` where `mask` selects, and elsewhere the constant `bits`. There need not be a mask.
    ir::Value masked(ir::Value value, ir::Value mask, std::uint64_t bits = 0);
    /// A mask as 0 or 1.
    ir::Value truth(ir::Value mask);

    /// The register in which a whole tile of `value` can be read after a run.
    Register keep(ir::Value value);

    /// Without a `tile`, it picks one at which the registers fit the first-level cache.
    Code finish(std::span<const ir::Store> stores = {}, std::optional<int> tile = {});

private:
    ir::Value append(const ir::Instruction& instruction);
    [[nodiscard]] Step step_of(ir::Value value) const;
    void add_instruction(Code& code, ir::Value value) const;
    void add_store(Code& code, const ir::Store& store);
    void place_registers(Code& code, std::optional<int> tile) const;

    struct Facts {
        /// The value that has the same bits: a conversion that changes none needs no register.
        Register holder = 0;
        bool uniform = false;
        bool kept = false;
    };

    const ir::Stage& stage_;
    ir::Program program_;
    std::vector<Facts> facts_;
    double sink_time_ = 0;
};

}  // namespace pixfuse::cpu
