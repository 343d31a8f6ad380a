#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstddef>

#include "ir/stage.hpp"

namespace pixfuse::ir {
namespace {

template <class Enum, std::size_t N>
std::string_view named(Enum value, const std::array<const char*, N>& names) {
    return names.at(static_cast<std::size_t>(value));
}

std::string describe(const Access& access) {
    const auto pattern = named(access.pattern, std::array{"along rows", "transposed", "uniform", "strided"});
    return fmt::format("{} x {}, {}{}", name_of(access.dtype), access.channels, access.packed() ? "packed" : pattern,
                       access.step == 0 || access.packed()
                           ? ""
                           : fmt::format(", step {}{}", access.step, access.channel_step == 0 ? ", planar" : ""));
}

std::string detail(const Instruction& instruction) {
    switch (instruction.opcode) {
        case Opcode::load:
            return fmt::format(" in{}[{}]", instruction.index, instruction.part);
        case Opcode::core:
            return fmt::format(" plane{}[{}]", instruction.index, instruction.part);
        case Opcode::total:
            return fmt::format(" sink{}.{}", instruction.index, field_name(static_cast<Field>(instruction.part)));
        case Opcode::constant:
            return fmt::format(" {:#x}", instruction.bits);
        case Opcode::scalar:
        case Opcode::lookup:
        case Opcode::shr:
            return fmt::format(" {}", instruction.index);
        default:
            return {};
    }
}

void list(std::string& text, const Program& program, const std::vector<Store>& stores = {}) {
    for (std::size_t i = 0; i < program.size(); ++i) {
        const Instruction& instruction = program[i];
        const OpcodeInfo& opcode = info(instruction.opcode);
        text += fmt::format("  v{} = {}.{}{}", i, opcode.name, name_of(instruction.dtype), detail(instruction));
        for (int operand = 0; operand < opcode.operands; ++operand) {
            text += fmt::format(" v{}", instruction.operands.at(operand));
        }
        text += '\n';
    }
    for (const Store& store : stores) {
        text += fmt::format("  out{}[{}] = v{}\n", store.output, store.channel, store.value);
    }
}

}  // namespace

std::string_view field_name(Field field) {
    return named(field, std::array{"value", "integer", "x", "y", "mean", "variance"});
}

std::string describe(const Stage& stage) {
    std::string text;
    if (stage.source) {
        text = fmt::format("{} then a {} of those planes, and:\n", describe(*stage.source),
                           named(stage.core.kind, std::array{"resample", "window"}));
    }
    for (std::size_t i = 0; i < stage.loads.size(); ++i) {
        text += fmt::format("  in{}: {}\n", i, describe(stage.loads[i]));
    }
    for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
        text += fmt::format("  out{}: {}\n", i, describe(stage.outputs[i]));
    }
    for (std::size_t i = 0; i < stage.tables.size(); ++i) {
        text += fmt::format(" table {}:\n", i);
        list(text, stage.tables[i]);
    }
    text += " for each pixel:\n";
    list(text, stage.prologue, stage.stores);
    for (std::size_t i = 0; i < stage.sinks.size(); ++i) {
        const Sink& sink = stage.sinks[i];
        const auto kind = named(sink.kind, std::array{"sum", "sqr_sum", "min", "max", "first_min", "first_max",
                                                      "moments", "histogram", "integral"});
        text += fmt::format("  sink{} = {} {}v{}{}\n", i, kind,
                            sink.table < 0 ? "" : fmt::format("table {} at ", sink.table), fmt::join(sink.values, " v"),
                            sink.mask == no_value ? "" : fmt::format(" where v{}", sink.mask));
    }
    if (!stage.finisher.empty()) {
        text += fmt::format(" for each {}:\n", named(stage.sweep, std::array{"image", "row", "column"}));
        list(text, stage.finisher, stage.results);
    }
    return text;
}

}  // namespace pixfuse::ir
