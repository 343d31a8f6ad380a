#include "cpu/code.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "cpu/samples.hpp"

namespace pixfuse::cpu {
namespace {

using ir::Opcode;
using ir::Value;

/// What the registers of a tile may take of the first-level cache.
constexpr int cache_budget = 16 * 1024;
constexpr int least_tile = 256;
constexpr int usual_tile = 4096;
static_assert(usual_tile <= max_tile);

/// Nanoseconds for a byte to come from or go to memory, and for an addition on a byte.
constexpr double memory_time = 0.02;
constexpr double addition_time = 0.004;

/// Marks the `bit_or` of a uniform value with itself that fills a whole register with it.
constexpr int spread = 1;

bool is_input(Opcode opcode) { return opcode == Opcode::load || opcode == Opcode::total || opcode == Opcode::entry; }

Operand& operand_for(std::vector<Operand>& operands, int index, const ir::Access& access) {
    const auto found = std::ranges::find(operands, index, &Operand::index);
    if (found != operands.end()) {
        return *found;
    }
    const int size = size_of(access.dtype);
    operands.push_back({index, size, access, movers(size), {}});
    return operands.back();
}

Loop loop_of(const ir::Instruction& instruction, DType last_operand) {
    switch (instruction.opcode) {
        case Opcode::lookup:
            return lookup_loop(size_of(instruction.dtype));
        case Opcode::convert:
        case Opcode::saturate:
            return conversion_loop(instruction.opcode, last_operand, instruction.dtype);
        case Opcode::exp:
        case Opcode::log:
        case Opcode::pow:
            return math_loop(instruction.opcode, last_operand);
        default:
            return arithmetic_loop(instruction.opcode, last_operand);
    }
}

}  // namespace

CodeBuilder::CodeBuilder(const ir::Stage& stage, const ir::Program& program) : stage_(stage) {
    for (const ir::Instruction& instruction : program) {
        append(instruction);
    }
}

Value CodeBuilder::add(const ir::Instruction& instruction) {
    const auto found = std::ranges::find(program_, instruction);
    return found != program_.end() ? static_cast<Value>(found - program_.begin()) : append(instruction);
}

Value CodeBuilder::append(const ir::Instruction& instruction) {
    const auto value = static_cast<Value>(program_.size());
    const Opcode opcode = instruction.opcode;
    Facts facts{.holder = value};
    if (opcode == Opcode::load) {
        facts.uniform = stage_.loads[instruction.index].pattern == ir::Pattern::uniform;
    } else if (!is_input(opcode) && !(opcode == Opcode::bit_or && instruction.index == spread)) {
        facts.uniform = std::ranges::all_of(
            instruction.operands, [&](Value operand) { return operand == ir::no_value || facts_[operand].uniform; });
    }
    if (opcode == Opcode::convert) {
        const DType from = dtype(instruction.operands[0]);
        const DType to = instruction.dtype;
        if (from == to || (size_of(from) == size_of(to) && !is_float(from) && !is_float(to))) {
            facts.holder = facts_[instruction.operands[0]].holder;
        }
    }
    program_.push_back(instruction);
    facts_.push_back(facts);
    return value;
}

Value CodeBuilder::convert(Value value, DType to) {
    return dtype(value) == to ? value : add({Opcode::convert, to, {value, ir::no_value, ir::no_value}});
}

Value CodeBuilder::masked(Value value, Value mask, std::uint64_t bits) {
    if (mask == ir::no_value) {
        return value;
    }
    const Value other = add({.opcode = Opcode::constant, .dtype = dtype(value), .bits = bits});
    return add({Opcode::select, dtype(value), {mask, value, other}});
}

Value CodeBuilder::truth(Value mask) {
    if (dtype(mask) == DType::boolean) {
        return mask;
    }
    return add({Opcode::ne, DType::boolean, {mask, add({Opcode::constant, dtype(mask)}), ir::no_value}});
}

Register CodeBuilder::keep(Value value) {
    if (facts_[value].uniform) {
        value = add({Opcode::bit_or, dtype(value), {value, value, ir::no_value}, spread});
    }
    const Register holder = facts_[value].holder;
    facts_[holder].kept = true;
    sink_time_ += addition_time * size_of(dtype(value));
    return holder;
}

Step CodeBuilder::step_of(Value value) const {
    const ir::Instruction& instruction = program_[value];
    const int count = ir::info(instruction.opcode).operands;
    const DType last_operand = dtype(instruction.operands[count - 1]);
    Step step{.loop = loop_of(instruction, last_operand), .result = value, .shift = instruction.index};
    if (step.loop == nullptr) {
        fail<InternalError>("cpu", "there is no {} of {}", ir::info(instruction.opcode).name, name_of(last_operand));
    }
    for (int i = 0; i < count; ++i) {
        const Facts& operand = facts_[instruction.operands[i]];
        step.operands[i] = operand.holder;
        step.index_masks[i] = operand.uniform ? 0 : ~std::size_t{0};
    }
    if (instruction.opcode == Opcode::lookup) {
        step.operands[1] = static_cast<int>(program_.size()) + instruction.index;
    }
    return step;
}

void CodeBuilder::add_instruction(Code& code, Value value) const {
    const ir::Instruction& instruction = program_[value];
    const Facts& facts = facts_[value];
    const int size = size_of(instruction.dtype);
    if (ir::info(instruction.opcode).operands > 0) {
        if (facts.uniform) {
            code.uniform_steps.push_back({step_of(value), size});
        } else {
            code.steps.push_back(step_of(value));
            code.pixel_time += addition_time * size * ir::info(instruction.opcode).cost;
        }
    } else if (facts.uniform) {
        code.uniforms.push_back({value, instruction});
        code.varies_by_image |= instruction.opcode == Opcode::load;
    } else if (instruction.opcode == Opcode::load) {
        const ir::Access& access = stage_.loads[instruction.index];
        operand_for(code.loads, instruction.index, access).channels.push_back({instruction.part, value});
        code.turned |= access.pattern == ir::Pattern::column;
        code.pixel_time += memory_time * size;
    } else {
        code.inputs.push_back({value, instruction});
    }
}

void CodeBuilder::add_store(Code& code, const ir::Store& store) {
    const Register value = keep(store.value);
    bool direct = true;
    for (std::vector<Operand>* operands : {&code.loads, &code.stores}) {
        for (Operand& operand : *operands) {
            for (Operand::Channel& channel : operand.channels) {
                if (channel.value == value) {
                    channel.direct |= operands == &code.loads;
                    direct = false;
                }
            }
        }
    }
    const ir::Access& access = stage_.outputs[store.output];
    operand_for(code.stores, store.output, access).channels.push_back({store.channel, value, direct});
    code.turned |= access.pattern == ir::Pattern::column;
    code.pixel_time += memory_time * size_of(access.dtype);
}

void CodeBuilder::place_registers(Code& code, std::optional<int> tile) const {
    const auto count = static_cast<Value>(program_.size());
    std::vector<Value> last_use(count, 0);
    for (Value value = 0; value < count; ++value) {
        for (const Value operand : program_[value].operands) {
            if (operand != ir::no_value) {
                last_use[facts_[operand].holder] = value;
            }
        }
    }

    // A value takes a slot of its size whose last reader has already run. Inputs are there from the start.
    struct Slot {
        int size;
        Value busy_until;
    };
    std::vector<Slot> slots;
    std::vector<std::size_t> slot_of(count);
    int pixel_bytes = 0;
    const auto place = [&](Value value, Value now) {
        const int size = size_of(dtype(value));
        const auto free = [&](const Slot& slot) { return slot.size == size && slot.busy_until < now; };
        slot_of[value] = std::ranges::find_if(slots, free) - slots.begin();
        if (slot_of[value] == slots.size()) {
            slots.push_back({size, 0});
            pixel_bytes += size;
        }
        slots[slot_of[value]].busy_until = facts_[value].kept ? count : last_use[value];
    };
    for (Value value = 0; value < count; ++value) {
        if (is_input(program_[value].opcode) && !facts_[value].uniform) {
            place(value, 0);
        }
    }
    for (const Step& step : code.steps) {
        place(step.result, step.result);
    }

    const int budget = code.turned ? 16 * cache_budget : cache_budget;
    const int fitting = budget / std::max(pixel_bytes, 1) / vector_bytes * vector_bytes;
    code.tile = tile.value_or(std::clamp(fitting, least_tile, usual_tile));

    std::vector<std::size_t> slot_offsets;
    for (const Slot& slot : slots) {
        slot_offsets.push_back(code.frame_bytes);
        code.frame_bytes += static_cast<std::size_t>(slot.size) * code.tile;
    }
    for (Value value = 0; value < count; ++value) {
        const bool own = facts_[value].holder == value;
        code.offsets.push_back(own && !facts_[value].uniform ? slot_offsets[slot_of[value]] : code.frame_bytes);
        code.frame_bytes += facts_[value].uniform ? vector_bytes : 0;
    }
}

Code CodeBuilder::finish(std::span<const ir::Store> stores, std::optional<int> tile) {
    for (const ir::Store& store : stores) {
        keep(store.value);
    }
    Code code;
    code.pixel_time = sink_time_;
    for (Value value = 0; value < static_cast<Value>(program_.size()); ++value) {
        if (facts_[value].holder == value) {
            add_instruction(code, value);
        }
    }
    for (const ir::Store& store : stores) {
        add_store(code, store);
    }
    place_registers(code, tile);
    if (std::ranges::find(program_, Opcode::lookup, &ir::Instruction::opcode) != program_.end()) {
        for (const ir::Program& program : stage_.tables) {
            CodeBuilder table(stage_, program);
            const Register result = table.keep(static_cast<Value>(program.size()) - 1);
            code.tables.push_back(table.finish({}, table_entries));
            code.tables.back().result = result;
        }
    }
    return code;
}

}  // namespace pixfuse::cpu
