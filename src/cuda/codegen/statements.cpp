#include "cuda/codegen/statements.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace pixfuse::cuda {
namespace {

using ir::Instruction;
using ir::no_value;
using ir::Opcode;
using ir::Value;

bool is_uniform_load(const ir::Stage& stage, const Instruction& instruction) {
    return instruction.opcode == Opcode::load && stage.loads[instruction.index].pattern == ir::Pattern::uniform;
}

std::string operand_list(const Instruction& instruction, char prefix) {
    std::vector<std::string> names;
    for (const Value operand : instruction.operands) {
        if (operand != no_value) {
            names.push_back(fmt::format("{}{}", prefix, operand));
        }
    }
    return fmt::to_string(fmt::join(names, ", "));
}

std::string expression(const ir::Stage& stage, const Instruction& instruction) {
    const std::string_view type = name_of(instruction.dtype);
    const auto& [opcode, dtype, operands, index, part, bits] = instruction;
    switch (opcode) {
        case Opcode::load:
            return is_uniform_load(stage, instruction) ? fmt::format("context.in{}.get(0, {})", index, part)
                                                       : fmt::format("loads.in{}.get(i, {})", index, part);
        case Opcode::scalar:
            return fmt::format("from_bits<{}>(p.scalars[{}])", type, index);
        case Opcode::constant:
            return fmt::format("from_bits<{}>({:#x})", type, bits);
        case Opcode::total: {
            const auto field = static_cast<ir::Field>(part);
            const bool is_place = field == ir::Field::x || field == ir::Field::y;
            return fmt::format("totals.accumulator{}.{}({})", index, field_name(field),
                               is_place ? "p.place_width" : "");
        }
        case Opcode::neighbourhood:
            return fmt::format("loads.neighbourhood.get(i, {}, {})", index, part);
        case Opcode::entry:
            return "entry";
        case Opcode::lookup:
            return fmt::format("table{}[u8(v{})]", index, operands[0]);
        case Opcode::shr:
            return fmt::format("op::shr(v{}, {})", operands[0], index);
        default:
            return fmt::format(fmt::runtime(ir::info(opcode).is_math ? "::{0}({2})" : "op::{0}<{1}>({2})"),
                               ir::info(opcode).name, type, operand_list(instruction, 'v'));
    }
}

/// Which values can be had for the whole group at once: loads, and the byte operations of cuda/device/lanes.cuh on
/// them.
std::vector<bool> find_whole(const ir::Stage& stage) {
    static const auto& bytewise =
        *new std::set<Opcode>{Opcode::scalar,  Opcode::constant, Opcode::convert, Opcode::absdiff, Opcode::min,
                              Opcode::max,     Opcode::eq,       Opcode::ne,      Opcode::lt,      Opcode::le,
                              Opcode::bit_and, Opcode::bit_or,   Opcode::bit_xor, Opcode::select};
    const auto is_byte = [](const Instruction& x) { return x.dtype == DType::u8 || x.dtype == DType::boolean; };
    std::vector<bool> whole;
    for (const Instruction& instruction : stage.prologue) {
        const auto whole_bytes = [&](Value x) { return x == no_value || (whole[x] && is_byte(stage.prologue[x])); };
        whole.push_back(instruction.opcode == Opcode::load
                            ? !is_uniform_load(stage, instruction)
                            : bytewise.contains(instruction.opcode) && is_byte(instruction) &&
                                  std::ranges::all_of(instruction.operands, whole_bytes));
    }
    return whole;
}

std::string whole_expression(const ir::Stage& stage, const Instruction& instruction) {
    if (instruction.opcode == Opcode::load) {
        return fmt::format("loads.in{}.lanes({})", instruction.index, instruction.part);
    }
    if (instruction.operands[0] == no_value) {
        return fmt::format("bytes::broadcast<N>({})", expression(stage, instruction));
    }
    return fmt::format("bytes::{}<{}>({})", ir::info(instruction.opcode).name, name_of(instruction.dtype),
                       operand_list(instruction, 'w'));
}

}  // namespace

std::string statements(const ir::Stage& stage, const ir::Program& program, std::string_view indent) {
    std::string text;
    for (Value value = 0; value < std::ssize(program); ++value) {
        text += fmt::format("{}const {} v{} = {};\n", indent, name_of(program[value].dtype), value,
                            expression(stage, program[value]));
    }
    return text;
}

std::string prologue_body(const ir::Stage& stage, const std::vector<Value>& results) {
    const ir::Program& program = stage.prologue;
    const std::vector<bool> whole = find_whole(stage);

    // A value is wanted for the whole group (w), for each pixel (v), or both.
    std::vector<bool> as_whole(program.size());
    std::vector<bool> as_each(program.size());
    for (const Value result : results) {
        (whole[result] ? as_whole : as_each)[result] = true;
    }
    const auto from_whole = [&](Value value) { return whole[value] && program[value].operands[0] != no_value; };
    for (auto value = static_cast<Value>(program.size()); value-- > 0;) {
        as_whole[value] = as_whole[value] || (as_each[value] && from_whole(value));
        for (const Value operand : program[value].operands) {
            if (operand != no_value) {
                (whole[value] ? as_whole : as_each)[operand] = true;
            }
        }
    }

    std::string before;
    std::string loop;
    std::vector<std::string> returned;
    for (Value value = 0; value < std::ssize(program); ++value) {
        const std::string_view type = name_of(program[value].dtype);
        if (as_whole[value]) {
            before += fmt::format("        const auto w{} = {};\n", value, whole_expression(stage, program[value]));
        }
        if (as_each[value]) {
            loop += fmt::format("            const {} v{} = {};\n", type, value,
                                from_whole(value) ? fmt::format("w{}[i]", value) : expression(stage, program[value]));
        }
        if (std::ranges::binary_search(results, value)) {
            returned.push_back(fmt::format(fmt::runtime(whole[value] ? "w{}" : "pack(each{})"), value));
            if (!whole[value]) {
                before += fmt::format("        {} each{}[N];\n", type, value);
                loop += fmt::format("            each{0}[i] = v{0};\n", value);
            }
        }
    }
    if (!loop.empty()) {
        before += fmt::format("#pragma unroll\n        for (int i = 0; i < N; ++i) {{\n{}        }}\n", loop);
    }
    return fmt::format("{}        return {{{}}};\n", before, fmt::join(returned, ", "));
}

}  // namespace pixfuse::cuda
