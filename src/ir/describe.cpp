#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstddef>

#include "ir/any_stage.hpp"

namespace pixfuse::ir {
namespace {

template <class Enum, std::size_t N>
std::string_view named(Enum value, const std::array<const char*, N>& names) {
    return names.at(static_cast<std::size_t>(value));
}

std::string describe(const Access& access) {
    if (access.sampling.packing == Packing::coordinate) {
        return fmt::format("{} coordinates", name_of(access.dtype));
    }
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
        case Opcode::neighbourhood:
            return fmt::format(" plane{}[{}]", instruction.index, instruction.part);
        case Opcode::tap:
            return fmt::format(" buffer{}[{}, {}]", instruction.index, instruction.part,
                               static_cast<int>(instruction.bits));
        case Opcode::total:
            return fmt::format(" accumulator{}.{}", instruction.index,
                               field_name(static_cast<Field>(instruction.part)));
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

void list_prologue(std::string& text, const Stage& stage, const std::vector<Store>& stores = {}) {
    for (std::size_t i = 0; i < stage.loads.size(); ++i) {
        text += fmt::format("  in{}: {}\n", i, describe(stage.loads[i]));
    }
    for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
        text += fmt::format("  out{}: {}{}\n", i, describe(stage.outputs[i]),
                            stage.outputs[i].sampling.plain() ? "" : ", halved");
    }
    for (std::size_t i = 0; i < stage.tables.size(); ++i) {
        text += fmt::format(" table {}:\n", i);
        list(text, stage.tables[i]);
    }
    for (int i = 0; i < std::ssize(stage.stencil.phases); ++i) {
        text += fmt::format(" for each pixel, with a lead of {}:\n", stage.stencil.phases[i].lead);
        list(text, stage.stencil.phases[i].program);
        for (int index = 0; const LineBuffer& buffer : stage.stencil.buffers) {
            const auto border =
                named(buffer.border, std::array{"reflect", "symmetric", "edge", "wrap", "constant", "inner"});
            text += buffer.phase != i ? ""
                                      : fmt::format("  buffer{} = v{}, {} row{}, {}\n", index, buffer.value,
                                                    buffer.rows, buffer.rows == 1 ? "" : "s", border);
            ++index;
        }
    }
    text += " for each pixel:\n";
    list(text, stage.prologue, stores);
}

std::string masked_by(Value mask) { return mask == no_value ? "" : fmt::format(" where v{}", mask); }

void list_reduction(std::string& text, const ReducingStage& stage, const std::vector<Store>& stores,
                    std::string_view item) {
    list_prologue(text, stage, stores);
    for (std::size_t i = 0; i < stage.accumulators.size(); ++i) {
        const auto& [kind, values, mask] = stage.accumulators[i];
        text +=
            fmt::format("  accumulator{} = {} v{}{}\n", i,
                        named(kind, std::array{"sum", "sqr_sum", "min", "max", "first_min", "first_max", "moments"}),
                        fmt::join(values, " v"), masked_by(mask));
    }
    if (!stage.finalize.empty()) {
        text += fmt::format(" for each {}:\n", item);
        list(text, stage.finalize, stage.results);
    }
}

void list_filter(std::string& text, const InputStage& input, std::string_view filter, const StoringStage& stage) {
    list_prologue(text, input);
    text += fmt::format(" then a {} of the planes v{}, and:\n", filter, fmt::join(input.planes, " v"));
    list_reduction(text, stage, stage.stores, "image");
}

void list_stage(std::string& text, const MapReduceStage& stage) {
    list_reduction(text, stage, stage.stores, stage.items.are_regions ? "box" : "image");
}

void list_stage(std::string& text, const ProjectionStage& stage) {
    list_reduction(text, stage, {}, named(stage.lines, std::array{"row", "column"}));
}

void list_stage(std::string& text, const HistogramStage& stage) {
    list_prologue(text, stage);
    for (std::size_t i = 0; i < stage.channels.size(); ++i) {
        const auto [bin, mask, table] = stage.channels[i];
        text += fmt::format("  out0[{}] = histogram {}v{}{}\n", i, table < 0 ? "" : fmt::format("table {} at ", table),
                            bin, masked_by(mask));
    }
}

void list_stage(std::string& text, const ScanStage& stage) {
    list_prologue(text, stage);
    for (const Store& sum : stage.sums) {
        text += fmt::format("  out{}[{}] = integral v{}\n", sum.output, sum.channel, sum.value);
    }
}

void list_stage(std::string& text, const WindowStage& stage) { list_filter(text, stage.input, "window", stage); }

void list_stage(std::string& text, const FootprintStage& stage) {
    list_filter(text, stage.input,
                fmt::format("footprint's {}", named(stage.combine, std::array{"sum", "min", "max", "median"})), stage);
}

void list_stage(std::string& text, const ResizeStage& stage) { list_filter(text, stage.input, "resize", stage); }

}  // namespace

std::string_view field_name(Field field) {
    return named(field, std::array{"value", "integer", "x", "y", "mean", "variance"});
}

std::string describe(const AnyStage& stage) {
    std::string text;
    std::visit([&](const auto& kind) { list_stage(text, kind); }, stage);
    return text;
}

}  // namespace pixfuse::ir
