// The part of `CodeBuilder` that extends and rewrites a program.

#include "cpu/interpreter/builder.hpp"

#include "cpu/dtypes.hpp"

namespace pixfuse::cpu {

using ir::no_value;
using ir::Opcode;
using ir::Value;

CodeBuilder::CodeBuilder(const ir::Stage& stage, const ir::Program& program, bool splits_pixels, bool shares_rows)
    : stage_(stage),
      load_places_(stage.loads.size()),
      store_places_(stage.outputs.size()),
      splits_pixels_(splits_pixels),
      shares_rows_(shares_rows) {
    std::vector<int> readers(program.size());
    for (const ir::Instruction& instruction : program) {
        for (const Value operand : instruction.operands) {
            if (operand != no_value) {
                ++readers[operand];
            }
        }
    }
    for (const ir::Instruction& instruction : program) {
        if (const auto saturating = as_saturating(instruction)) {
            append(*saturating, Role::saturating);
        } else if (const auto scaling = as_scaling(instruction, readers)) {
            append(*scaling, Role::scaling);
        } else if (instruction.opcode == Opcode::abs && is_float(instruction.dtype) &&
                   program_[instruction.operands[0]].opcode == Opcode::sub) {
            append({Opcode::absdiff, instruction.dtype, program_[instruction.operands[0]].operands});
        } else {
            append(instruction);
        }
    }
}

/// Widening two values, adding them and clamping back to their own dtype is one instruction on every processor.
std::optional<ir::Instruction> CodeBuilder::as_saturating(const ir::Instruction& instruction) const {
    const DType narrow = instruction.dtype;
    if (instruction.opcode != Opcode::saturate || size_of(narrow) > 2) {
        return {};
    }
    ir::Instruction sum = program_[instruction.operands[0]];
    if ((sum.opcode != Opcode::add && sum.opcode != Opcode::sub) || is_float(sum.dtype) ||
        size_of(sum.dtype) <= size_of(narrow) ||
        (!is_signed_integer(sum.dtype) && (sum.opcode == Opcode::sub || is_signed_integer(narrow)))) {
        return {};
    }
    for (int i = 0; i < 2; ++i) {
        const ir::Instruction& widened = program_[sum.operands[i]];
        if (widened.opcode != Opcode::convert || dtype(widened.operands[0]) != narrow) {
            return {};
        }
        sum.operands[i] = widened.operands[0];
    }
    sum.dtype = narrow;
    return sum;
}

/// Multiplying narrow samples by others is common, and its parts are too short to be worth a pass each.
std::optional<ir::Instruction> CodeBuilder::as_scaling(const ir::Instruction& instruction,
                                                       std::span<const int> readers) const {
    for (int i = 0; i < 2; ++i) {
        const Value operand = instruction.operands[i];
        const Value other = instruction.operands[1 - i];
        if (instruction.opcode == Opcode::mul && program_[operand].opcode == Opcode::convert &&
            !facts_[operand].uniform && !facts_[other].uniform) {
            const Value narrow = program_[operand].operands[0];
            if (scaling_loop(dtype(narrow), instruction.dtype, false) != nullptr) {
                return ir::Instruction{Opcode::fma, instruction.dtype, {narrow, other, no_value}};
            }
        } else if (instruction.opcode == Opcode::add && facts_[operand].role == Role::scaling &&
                   program_[operand].operands[2] == no_value && readers[operand] == 1) {
            ir::Instruction sum = program_[operand];
            sum.operands[2] = other;
            return sum;
        }
    }
    return {};
}

Value CodeBuilder::append(ir::Instruction instruction, Role role) {
    const auto value = static_cast<Value>(program_.size());
    const Opcode opcode = instruction.opcode;
    Facts facts{.holder = value, .role = role};
    if (opcode == Opcode::load) {
        facts.uniform = stage_.loads[instruction.index].pattern == ir::Pattern::uniform;
    } else if (opcode != Opcode::total && opcode != Opcode::neighbourhood && opcode != Opcode::entry &&
               opcode != Opcode::tap && role != Role::broadcast) {
        facts.uniform = std::ranges::all_of(
            instruction.operands, [&](Value operand) { return operand == no_value || facts_[operand].uniform; });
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

Value CodeBuilder::find_or_append(const ir::Instruction& instruction, Role role) {
    const auto key = [](const ir::Instruction& of) {
        return std::tuple(of.operands, of.opcode, of.dtype, of.index, of.part, of.bits);
    };
    for (; indexed_ < static_cast<Value>(program_.size()); ++indexed_) {
        index_.emplace(key(program_[indexed_]), indexed_);
    }
    const auto found = index_.find(key(instruction));
    return found != index_.end() ? found->second : append(instruction, role);
}

Value CodeBuilder::convert(Value value, DType to) {
    return dtype(value) == to ? value : add({Opcode::convert, to, {value, no_value, no_value}});
}

Value CodeBuilder::reducible(Reduction reduction, Value value) {
    const DType from = dtype(value);
    if (reduction == Reduction::sum && from == DType::s8) {
        return convert(value, DType::s16);
    }
    if (reduction == Reduction::sqr_sum && is_float(from) && program_[value].opcode == Opcode::abs) {
        return program_[value].operands[0];
    }
    if (reduction == Reduction::sqr_sum && (from == DType::s8 || from == DType::s16)) {
        return add({Opcode::abs, from == DType::s8 ? DType::u8 : DType::u16, {value, no_value, no_value}});
    }
    if (((reduction == Reduction::sqr_sum && size_of(from) > 2) || reduction == Reduction::moments) &&
        !is_float(from)) {
        return convert(value, DType::f64);
    }
    return value;
}

Value CodeBuilder::varying(Value value) {
    if (!facts_[value].uniform) {
        return value;
    }
    if (facts_[value].broadcast == no_value) {
        const Value broadcast = append({Opcode::bit_or, dtype(value), {value, value, no_value}}, Role::broadcast);
        facts_[value].broadcast = broadcast;
    }
    return facts_[value].broadcast;
}

Register CodeBuilder::keep(Value value) {
    value = varying(value);
    const Register holder = facts_[value].holder;
    facts_[holder].kept = true;
    return holder;
}

bool CodeBuilder::is_constant(Value value, std::uint64_t bits) const {
    return program_[value].opcode == Opcode::constant && program_[value].bits == bits;
}

int CodeBuilder::width_of(Value value) const {
    const int samples = facts_[value].role == Role::pixels ? stage_.loads[program_[value].index].channels : 1;
    return samples * size_of(dtype(value));
}

/// Whether the value is a channel of pixels that can be reduced whole, and that no other accumulator needs split.
bool CodeBuilder::sums_in_place(Reduction reduction, Value value) const {
    if (program_[value].opcode != Opcode::load || splits_pixels_) {
        return false;
    }
    const ir::Access& access = stage_.loads[program_[value].index];
    return access.packed() && channels_loop(reduction, false, {.dtype = dtype(value)}, access.channels) != nullptr;
}

TileTotal CodeBuilder::reduce(Reduction reduction, Value value, Value mask) {
    const ir::Instruction source = program_[value];
    if (mask == no_value && reduction <= Reduction::max) {
        const std::uint64_t neutral = visit(source.dtype, [&]<class T>(T zero) {
            return bits_of(reduction == Reduction::min ? ir::weakest<T, false>()
                                                       : (reduction == Reduction::max ? ir::weakest<T, true>() : zero));
        });
        if (source.opcode == Opcode::select && is_constant(source.operands[2], neutral)) {
            return reduce(reduction, source.operands[1], source.operands[0]);
        }
        if (reduction == Reduction::sum && source.opcode == Opcode::ne && is_constant(source.operands[1], 0)) {
            return reduce(Reduction::count, source.operands[0]);
        }
    }
    ir::Instruction wanted{
        Opcode::total, source.dtype, {varying(value), no_value, no_value}, static_cast<int>(reduction)};
    Role role = Role::tile_total;
    if (const auto [a, b, none] = source.operands;
        source.opcode == Opcode::absdiff && !facts_[a].uniform && !facts_[b].uniform && dtype(a) == source.dtype &&
        total_loop(reduction, false, {.dtype = source.dtype, .distance = true}) != nullptr) {
        wanted.operands = source.operands;
        role = Role::distances;
    }
    int offset = total_offset(reduction);
    if (sums_in_place(reduction, value)) {
        wanted.operands[0] = find_or_append(
            {.opcode = Opcode::load, .dtype = source.dtype, .index = source.index, .part = -1}, Role::pixels);
        role = Role::channels;
        offset += source.part * channel_total_bytes;
    }
    wanted.operands[role == Role::distances ? 2 : 1] = mask == no_value ? no_value : varying(mask);
    for (auto [alike, end] = totals_.equal_range({wanted.operands, role}); alike != end; ++alike) {
        const Value other = alike->second;
        ir::Instruction& tile_total = program_[other];
        if (share_loop(reduction, static_cast<Reduction>(tile_total.index))) {
            tile_total.part |= static_cast<int>(tile_total.index != wanted.index);
            return {other, offset};
        }
    }
    const Value tile_total = append(wanted, role);
    totals_.insert({{wanted.operands, role}, tile_total});
    return {keep(tile_total), offset};
}

}  // namespace pixfuse::cpu
