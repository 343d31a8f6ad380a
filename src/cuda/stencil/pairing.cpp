#include "cuda/stencil/pairing.hpp"

namespace pixfuse::cuda {
namespace {

using ir::Opcode;

bool fits_a_half(DType dtype) { return dtype == DType::u8 || dtype == DType::u16 || dtype == DType::boolean; }

}  // namespace

std::vector<bool> find_paired(const ir::Program& program, const std::vector<bool>& in_pairs) {
    std::vector<bool> paired;
    for (const auto& [opcode, dtype, operands, index, part, bits] : program) {
        const auto [a, b, none] = operands;
        const bool weighs =
            b != ir::no_value && ((paired[a] && is_number(program[b])) || (is_number(program[a]) && paired[b]));
        const bool combines = b != ir::no_value && (weighs || (paired[a] && paired[b]));
        bool can = false;
        switch (opcode) {
            case Opcode::tap:
                can = !in_pairs.empty() && in_pairs[index];
                break;
            case Opcode::convert:
            case Opcode::saturate:
            case Opcode::shr:
                can = paired[a];
                break;
            case Opcode::min:
            case Opcode::max:
                can = combines;
                break;
            case Opcode::add:
                can = combines && part == 1;
                break;
            case Opcode::mul:
                can = weighs && part == 1;
                break;
            default:
                break;
        }
        paired.push_back(can && fits_a_half(dtype));
    }
    return paired;
}

std::vector<bool> buffers_in_pairs(const ir::Stage& stage) {
    const std::vector<ir::LineBuffer>& buffers = stage.stencil.buffers;
    std::vector<bool> in_pairs(buffers.size());
    const auto look_at = [&](const ir::Program& program) {
        const std::vector<bool> paired = find_paired(program, std::vector(buffers.size(), true));
        for (ir::Value value = 0; value < std::ssize(program); ++value) {
            if (!paired[value] || program[value].operands[1] == ir::no_value) {
                continue;
            }
            for (ir::Value operand : std::span(program[value].operands).first(2)) {
                while (program[operand].opcode == Opcode::convert) {
                    operand = program[operand].operands[0];
                }
                if (program[operand].opcode == Opcode::tap) {
                    in_pairs[program[operand].index] = true;
                }
            }
        }
    };
    for (const ir::Phase& phase : stage.stencil.phases) {
        look_at(phase.program);
    }
    look_at(stage.prologue);
    for (std::size_t i = 0; i < buffers.size(); ++i) {
        in_pairs[i] = !holds_inner_bytes(stage.stencil, buffers[i]) &&
                      (in_pairs[i] || (buffers[i].border == ir::Border::inner && fits_a_half(buffers[i].dtype)));
    }
    return in_pairs;
}

}  // namespace pixfuse::cuda
