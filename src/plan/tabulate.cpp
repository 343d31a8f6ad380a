// A costly function of one u8 becomes a table of 256 entries, which the kernel fills with the same instructions.

#include <algorithm>
#include <array>
#include <map>

#include "plan/builder.hpp"
#include "plan/passes.hpp"

namespace pixfuse::plan {
namespace {

using ir::no_value;
using ir::Opcode;
using ir::Value;

constexpr int max_tables = 8;

/// What a value varies with: the index of one 8-bit value, or one of these.
constexpr Value nothing = -1;
constexpr Value many = -2;

struct Dependence {
    Value on = nothing;
    int cost = 0;
};

std::vector<Dependence> find_dependences(const ir::Stage& stage, const ir::Capabilities& backend) {
    std::vector<Dependence> found;
    for (const ir::Instruction& instruction : stage.prologue) {
        const bool varies =
            instruction.opcode == Opcode::neighbourhood || instruction.opcode == Opcode::neighbor ||
            (instruction.opcode == Opcode::load &&
             (!backend.tables_read_uniforms || stage.loads[instruction.index].pattern != ir::Pattern::uniform));
        Dependence next{varies ? many : nothing, ir::info(instruction.opcode).cost};
        for (const Value operand : instruction.operands) {
            if (operand != no_value && found[operand].on != nothing) {
                next.on = next.on == nothing || next.on == found[operand].on ? found[operand].on : many;
                next.cost = std::min(next.cost + found[operand].cost, 1000);
            }
        }
        const bool starts_anew = next.on == many && (instruction.dtype == DType::u8 || instruction.dtype == DType::s8);
        found.push_back(starts_anew ? Dependence{static_cast<Value>(found.size()), 0} : next);
    }
    return found;
}

/// Several multiples of one function, as in a colour matrix, take one lookup and not one each.
void end_at_shared_values(const ir::Program& program, const std::vector<Dependence>& dependences,
                          std::span<const Value> wanted, std::vector<bool>& ends) {
    std::map<Value, std::vector<Value>> multiples;
    for (Value value = 0; value < std::ssize(program); ++value) {
        const auto [a, b, none] = program[value].operands;
        if (ends[value] && program[value].opcode == Opcode::mul && dependences[value].on >= 0 &&
            dependences[b].on == nothing && std::ranges::count(wanted, value) == 0) {
            multiples[a].push_back(value);
        }
    }
    for (const auto& [function, products] : multiples) {
        if (products.size() > 1) {
            ends[function] = true;
            for (const Value product : products) {
                ends[product] = false;
            }
        }
    }
}

/// The functions of bytes in a program. They are all written as functions of one `entry`, so equal ones become one
/// value.
class Functions {
public:
    Functions(ir::Program program, const std::vector<Dependence>& dependences)
        : program_(std::move(program)), dependences_(dependences), known_(program_.size(), no_value) {}

    Value of(Value value) {
        if (known_[value] == no_value) {
            ir::Instruction instruction = program_[value];
            if (dependences_[value].on == value) {
                instruction = {.opcode = Opcode::entry, .dtype = instruction.dtype};
            }
            for (Value& operand : instruction.operands) {
                operand = operand == no_value ? no_value : of(operand);
            }
            known_[value] = all_.emit(instruction);
        }
        return known_[value];
    }

    [[nodiscard]] ir::Program table(Value function) const { return needed_part(all_.program(), std::array{&function}); }

private:
    ir::Program program_;
    const std::vector<Dependence>& dependences_;
    std::vector<Value> known_;
    Builder all_;
};

}  // namespace

void tabulate(ir::Stage& stage, std::span<Value* const> uses, const ir::Capabilities& backend,
              std::span<const Value> wanted) {
    ir::Program& program = stage.prologue;
    const std::vector<Dependence> dependences = find_dependences(stage, backend);

    // A function ends where something that varies with more than its byte reads it.
    std::vector<bool> ends(program.size());
    for (const Value* use : uses) {
        ends[*use] = true;
    }
    for (Value value = 0; value < std::ssize(program); ++value) {
        for (const Value operand : program[value].operands) {
            if (operand != no_value && dependences[operand].on != dependences[value].on) {
                ends[operand] = true;
            }
        }
    }

    end_at_shared_values(program, dependences, wanted, ends);

    Functions functions(program, dependences);
    std::vector<Value> tabled;
    for (Value value = 0; value < std::ssize(program); ++value) {
        const auto [index, cost] = dependences[value];
        if (!ends[value] || index < 0 || index == value ||
            (cost < (size_of(program[value].dtype) > 1 ? backend.wide_table_cost : backend.byte_table_cost) &&
             std::ranges::count(wanted, value) == 0)) {
            continue;
        }
        const Value function = functions.of(value);
        const auto slot = static_cast<int>(std::ranges::find(tabled, function) - tabled.begin());
        if (slot == max_tables) {
            continue;
        }
        if (slot == std::ssize(stage.tables)) {
            tabled.push_back(function);
            stage.tables.push_back(functions.table(function));
        }
        program[value] = {Opcode::lookup, program[value].dtype, {index, no_value, no_value}, slot};
    }
}

void tabulate(ir::HistogramStage& stage, const ir::Capabilities& backend) {
    std::vector<Value> bins(stage.channels.size());
    std::ranges::transform(stage.channels, bins.begin(), &ir::HistogramStage::Channel::bin);
    tabulate(stage, ir::prologue_uses(stage), backend, bins);
    if (std::ranges::all_of(bins, [&](Value bin) { return stage.prologue[bin].opcode == Opcode::lookup; })) {
        for (ir::HistogramStage::Channel& channel : stage.channels) {
            channel.table = stage.prologue[channel.bin].index;
            channel.bin = stage.prologue[channel.bin].operands[0];
        }
    }
}

}  // namespace pixfuse::plan
