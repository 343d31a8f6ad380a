// The part of `CodeBuilder` that finds what two rows have in common, because they have the same row of chroma.

#include <algorithm>

#include "cpu/interpreter/builder.hpp"

namespace pixfuse::cpu {

void CodeBuilder::mark_shared(Code& code) {
    for (ir::Value value = 0; value < static_cast<ir::Value>(program_.size()); ++value) {
        const ir::Instruction& instruction = program_[value];
        Facts& facts = facts_[value];
        if (!facts.live || facts.uniform) {
            continue;
        }
        if (instruction.opcode == ir::Opcode::load) {
            const ir::Sampling sampling = stage_.loads[instruction.index].sampling;
            facts.shared = sampling.y != ir::Pairing::none && sampling.packing == ir::Packing::none &&
                           (code.shared_rows == ir::Pairing::none || code.shared_rows == sampling.y);
            code.shared_rows = facts.shared ? sampling.y : code.shared_rows;
            continue;
        }
        const auto same_in_both = [&](ir::Value operand) {
            return operand == ir::no_value || facts_[operand].uniform || facts_[facts_[operand].holder].shared;
        };
        // What is kept may be computed straight into an output, so each row needs its own.
        facts.shared = code.shared_rows != ir::Pairing::none && !facts.kept &&
                       instruction.operands[0] != ir::no_value &&
                       std::ranges::all_of(instruction.operands, same_in_both);
        for (const ir::Value operand : instruction.operands) {
            if (operand != ir::no_value && !facts.shared) {
                Facts& read = facts_[facts_[operand].holder];
                read.kept |= read.shared;
            }
        }
    }
}

}  // namespace pixfuse::cpu
