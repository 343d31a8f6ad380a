#include "plan/builder.hpp"

namespace pixfuse::plan {
namespace {

using ir::no_value;
using ir::Opcode;
using ir::Value;

bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }

}  // namespace

Value Builder::emit(const ir::Instruction& instruction) {
    const auto& [opcode, dtype, operands, index, part, bits] = instruction;
    const auto [place, is_new] =
        known_.try_emplace({opcode, dtype, operands, index, part, bits}, static_cast<Value>(program_.size()));
    if (is_new) {
        program_.push_back(instruction);
    }
    return place->second;
}

Value Builder::constant(DType dtype, std::uint64_t bits) {
    return emit({.opcode = Opcode::constant, .dtype = dtype, .bits = bits});
}

Value Builder::convert(Value value, DType to, bool saturates) {
    const DType from = program_[value].dtype;
    if (from == to) {
        return value;
    }
    if ((is_half(from) && to != DType::f32) || (is_half(to) && from != DType::f32)) {
        return convert(convert(value, DType::f32), to, saturates);
    }
    if (to == DType::boolean) {
        return emit({Opcode::ne, to, {value, constant(from, 0), no_value}});
    }
    const bool clamps = !is_float(to) && from != DType::boolean && (saturates || is_float(from));
    const bool was_narrowed = program_[value].opcode == Opcode::convert && program_[value].part == 1;
    if (was_narrowed && clamps && size_of(to) < size_of(from)) {
        value = program_[value].operands[0];
    }
    return emit({clamps ? Opcode::saturate : Opcode::convert, to, {value, no_value, no_value}});
}

Value Builder::narrow(Value value, DType to) {
    const bool narrows = !is_float(to) && to != DType::boolean && size_of(to) < size_of(program_[value].dtype);
    return narrows ? emit({Opcode::convert, to, {value, no_value, no_value}, 0, 1}) : convert(value, to);
}

Value Builder::condition(Value value) {
    const ir::Instruction instruction = program_[value];
    if (instruction.opcode == Opcode::ne) {
        const ir::Instruction& other = program_[instruction.operands[1]];
        if (other.opcode == Opcode::constant && other.dtype == DType::u8 && other.bits == 0) {
            return instruction.operands[0];
        }
    }
    return instruction.dtype == DType::u8 ? value : convert(value, DType::boolean);
}

}  // namespace pixfuse::plan
