#include "cuda/codegen/statements.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "cuda/stencil/pairing.hpp"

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

/// How many rows a tap is behind the newest of its buffer, for a phase that has this `lead`.
int age_of(const ir::Stencil& stencil, const Instruction& tap, int lead) {
    return stencil.phases[stencil.buffers[tap.index].phase].lead - lead - tap.part;
}

std::string expression(const ir::Stage& stage, const Instruction& instruction, int lead = 0) {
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
        case Opcode::tap:
            return fmt::format("loads.buffers->buffer{}.get({}, i + {})", index,
                               age_of(stage.stencil, instruction, lead), stage.stencil.column_of(instruction));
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
std::vector<bool> find_whole(const ir::Stage& stage, const ir::Program& program, const std::vector<bool>& paired) {
    static const auto& bytewise =
        *new std::set<Opcode>{Opcode::scalar,  Opcode::constant, Opcode::convert, Opcode::absdiff, Opcode::min,
                              Opcode::max,     Opcode::eq,       Opcode::ne,      Opcode::lt,      Opcode::le,
                              Opcode::bit_and, Opcode::bit_or,   Opcode::bit_xor, Opcode::select};
    const auto is_byte = [](const Instruction& x) { return x.dtype == DType::u8 || x.dtype == DType::boolean; };
    std::vector<bool> whole;
    for (const Instruction& instruction : program) {
        const auto whole_bytes = [&](Value x) {
            return x == no_value || ((whole[x] || paired[x]) && is_byte(program[x]));
        };
        whole.push_back(instruction.opcode == Opcode::load ? !is_uniform_load(stage, instruction)
                        : instruction.opcode == Opcode::tap
                            ? holds_inner_bytes(stage.stencil, stage.stencil.buffers[instruction.index])
                            : !paired[whole.size()] && bytewise.contains(instruction.opcode) && is_byte(instruction) &&
                                  std::ranges::all_of(instruction.operands, whole_bytes));
    }
    return whole;
}

std::string whole_expression(const ir::Stage& stage, const Instruction& instruction, int lead) {
    if (instruction.opcode == Opcode::tap) {
        return fmt::format("loads.buffers->buffer{}.lanes({})", instruction.index,
                           age_of(stage.stencil, instruction, lead));
    }
    if (instruction.opcode == Opcode::load) {
        return fmt::format("loads.in{}.lanes({})", instruction.index, instruction.part);
    }
    if (instruction.operands[0] == no_value) {
        return fmt::format("bytes::broadcast<N>({})", expression(stage, instruction));
    }
    return fmt::format("bytes::{}<{}>({})", ir::info(instruction.opcode).name, name_of(instruction.dtype),
                       operand_list(instruction, 'w'));
}

std::string paired_expression(const ir::Stage& stage, const ir::Program& program, const Instruction& instruction,
                              int lead) {
    const auto& [opcode, dtype, operands, index, part, bits] = instruction;
    if (opcode == Opcode::tap) {
        return fmt::format("loads.buffers->buffer{}.pairs({}, {})", index, age_of(stage.stencil, instruction, lead),
                           stage.stencil.column_of(instruction));
    }
    auto [a, b, none] = operands;
    if (is_number(program[a])) {
        std::swap(a, b);
    }
    std::string other = opcode == Opcode::shr ? fmt::format(", {}", index)
                        : b == no_value       ? ""
                                              : fmt::format(", h{}", b);
    if (b != no_value && is_number(program[b])) {
        other = opcode == Opcode::mul
                    ? ", " + expression(stage, program[b])
                    : fmt::format(", pairs::broadcast<{}, N>({})", name_of(dtype), expression(stage, program[b]));
    }
    const bool keeps = opcode == Opcode::convert && (part == 1 || size_of(dtype) >= size_of(program[a].dtype));
    return fmt::format("pairs::{}<{}>(h{}{})", keeps ? "keep" : ir::info(opcode).name, name_of(dtype), a, other);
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

std::string number_expression(const ir::Stage& stage, const Instruction& number) { return expression(stage, number); }

GroupCode group_code(const ir::Stage& stage, const ir::Program& program, int lead, const std::vector<bool>& in_pairs,
                     const std::vector<Value>& results) {
    const std::vector<bool> paired = find_paired(program, in_pairs);
    const std::vector<bool> whole = find_whole(stage, program, paired);

    // A value is wanted for the whole group, as bytes (w) or as pairs (h), or for each pixel (v), or both.
    std::vector<bool> as_group(program.size());
    std::vector<bool> as_each(program.size());
    const auto has_group = [&](Value value) { return whole[value] || paired[value]; };
    for (const Value result : results) {
        (has_group(result) ? as_group : as_each)[result] = true;
    }
    const auto from_group = [&](Value value) { return has_group(value) && program[value].operands[0] != no_value; };
    for (auto value = static_cast<Value>(program.size()); value-- > 0;) {
        as_group[value] = as_group[value] || (as_each[value] && from_group(value));
        for (const Value operand : program[value].operands) {
            if (operand != no_value && !(paired[value] && is_number(program[operand]))) {
                (has_group(value) ? as_group : as_each)[operand] = true;
            }
        }
    }

    GroupCode code;
    std::string loop;
    const auto group_name = [&](Value value) { return fmt::format("{}{}", paired[value] ? 'h' : 'w', value); };
    for (Value value = 0; value < std::ssize(program); ++value) {
        const Instruction& instruction = program[value];
        const std::string_view type = name_of(instruction.dtype);
        if (as_group[value]) {
            code.statements += fmt::format("        const auto {} = {};\n", group_name(value),
                                           paired[value] ? paired_expression(stage, program, instruction, lead)
                                                         : whole_expression(stage, instruction, lead));
        }
        if (as_group[value] && paired[value] && size_of(instruction.dtype) == 1) {
            code.statements += fmt::format("        [[maybe_unused]] const Lanes<{0}, N> w{1} = h{1};\n", type, value);
        }
        if (as_each[value]) {
            loop += fmt::format("            const {} v{} = {};\n", type, value,
                                from_group(value) ? group_name(value) + "[i]" : expression(stage, instruction, lead));
        }
        if (!has_group(value) && std::ranges::count(results, value) != 0) {
            code.statements += fmt::format("        {} each{}[N];\n", type, value);
            loop += fmt::format("            each{0}[i] = v{0};\n", value);
        }
    }
    if (!loop.empty()) {
        code.statements += fmt::format("#pragma unroll\n        for (int i = 0; i < N; ++i) {{\n{}        }}\n", loop);
    }
    for (const Value result : results) {
        code.results.push_back(has_group(result) ? group_name(result) : fmt::format("pack(each{})", result));
    }
    return code;
}

}  // namespace pixfuse::cuda
