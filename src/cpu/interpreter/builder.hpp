#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <tuple>

#include "cpu/interpreter/code.hpp"

namespace pixfuse::cpu {

/// Adds what the accumulators need to a program, and then compiles what is kept of it.
class CodeBuilder {
public:
    /// For any of a stage's programs that stores no pixels.
    CodeBuilder(const ir::Stage& stage, const ir::Program& program) : CodeBuilder(stage, program, false, false) {}

    /// For a prologue that may.
    explicit CodeBuilder(const ir::StoringStage& stage)
        : CodeBuilder(stage, stage.prologue,
                      !stage.stores.empty() || std::ranges::any_of(stage.accumulators, ir::has_place),
                      stage.accumulators.empty() && !stage.stencil.is_used) {}
    CodeBuilder(const ir::Stage& stage, const ir::Phase& phase) : CodeBuilder(stage, phase.program, true, false) {}
    explicit CodeBuilder(const ir::InputStage& stage) : CodeBuilder(stage, stage.prologue, true, true) {}

    [[nodiscard]] DType dtype(ir::Value value) const { return program_[value].dtype; }

    ir::Value add(const ir::Instruction& instruction) { return find_or_append(instruction, Role::plain); }
    ir::Value convert(ir::Value value, DType to);

    /// A value that reduces to the same total as `value`, and has a dtype that the loops take.
    ir::Value reducible(Reduction reduction, ir::Value value);

    /// The register in which a whole tile of `value` can be read after a run.
    Register keep(ir::Value value);

    /// Has each run reduce its tile of a reducible value. There need not be a mask.
    TileTotal reduce(Reduction reduction, ir::Value value, ir::Value mask = ir::no_value);

    /// Has `Interpreter::table` work, even if the program looks nothing up.
    void keep_tables() { needs_tables_ = true; }

    /// Without a `tile`, it picks one at which the registers fit the first-level cache.
    Code finish(std::span<const ir::Store> stores = {}, std::optional<int> tile = {});

private:
    CodeBuilder(const ir::Stage& stage, const ir::Program& program, bool splits_pixels, bool shares_rows);

    /// What an instruction stands for, where that is not what its opcode says.
    enum class Role : std::uint8_t {
        plain,
        broadcast,   ///< A `bit_or` of a uniform value with itself, that fills a whole register.
        saturating,  ///< An `add` or a `sub` that clamps.
        scaling,     ///< An `fma` that is a `convert`, a `mul` and perhaps an `add`.
        tile_total,  ///< A `total` of `Reduction(index)`, from a value and perhaps a mask. `part` tells a pair of
                     ///< reductions.
        distances,   ///< A total of the `absdiff` of two values, which needs no register.
        pixels,      ///< A `load` of all the channels, still interleaved.
        channels,    ///< A total of each channel of `pixels`.
    };

    struct Facts {
        /// The value that has the same bits: a conversion that changes none needs no register.
        Register holder = 0;
        /// Of a value that one step computes from many, that step.
        std::optional<Step> nary{};
        /// Of a uniform value, its `Role::broadcast`.
        ir::Value broadcast = ir::no_value;
        /// How many operands of live instructions it is.
        int readers = 0;
        Role role = Role::plain;
        bool uniform = false;
        bool kept = false;
        /// Whether it is the same in both rows of a pair. If it is also kept, the second row finds it in its register.
        bool shared = false;
        bool live = false;
        bool stored = false;

        [[nodiscard]] bool is_total() const {
            return role == Role::tile_total || role == Role::distances || role == Role::channels;
        }
    };

    ir::Value append(ir::Instruction instruction, Role role = Role::plain);
    ir::Value find_or_append(const ir::Instruction& instruction, Role role);
    [[nodiscard]] std::optional<ir::Instruction> as_saturating(const ir::Instruction& instruction) const;
    [[nodiscard]] std::optional<ir::Instruction> as_scaling(const ir::Instruction& instruction,
                                                            std::span<const int> readers) const;
    [[nodiscard]] bool is_constant(ir::Value value, std::uint64_t bits) const;
    ir::Value varying(ir::Value value);
    [[nodiscard]] bool sums_in_place(Reduction reduction, ir::Value value) const;
    /// The bytes of one sample of its register.
    [[nodiscard]] int width_of(ir::Value value) const;

    class Joiner;

    /// Makes one step of each sum or chain of extremes whose parts have no other reader.
    void join_steps();

    /// The registers that the value's step reads.
    [[nodiscard]] std::vector<Register> reads(ir::Value value) const;

    void mark_live();
    void mark_shared(Code& code);
    [[nodiscard]] Loop loop_of(ir::Value value) const;
    [[nodiscard]] Step step_of(ir::Value value) const;
    void add_instruction(Code& code, ir::Value value);
    void add_store(Code& code, const ir::Store& store);
    void place_registers(Code& code, std::optional<int> tile) const;

    const ir::Stage& stage_;
    ir::Program program_;
    std::vector<Facts> facts_;
    /// The first `indexed_` instructions. Most programs are never searched.
    std::map<std::tuple<std::array<ir::Value, 3>, ir::Opcode, DType, int, int, std::uint64_t>, ir::Value> index_;
    ir::Value indexed_ = 0;
    std::multimap<std::pair<std::array<ir::Value, 3>, Role>, ir::Value> totals_;
    /// Where each of the stage's loads and outputs is in the code.
    std::vector<std::optional<std::size_t>> load_places_, store_places_;
    /// Whether a store or an accumulator needs the channels of pixels apart.
    bool splits_pixels_;
    /// Whether two rows may be taken together, which changes the order in which totals would see their pixels.
    bool shares_rows_;
    bool needs_tables_ = false;
};

}  // namespace pixfuse::cpu
