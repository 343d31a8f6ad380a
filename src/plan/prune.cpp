// Drops the instructions that rewrites have left unused.

#include "plan/passes.hpp"

namespace pixfuse::plan {

using ir::no_value;
using ir::Value;

ir::Program needed_part(const ir::Program& program, std::span<Value* const> uses) {
    std::vector<bool> needed(program.size());
    for (const Value* use : uses) {
        needed[*use] = true;
    }
    for (auto value = std::ssize(program); value-- > 0;) {
        for (const Value operand : program[value].operands) {
            if (needed[value] && operand != no_value) {
                needed[operand] = true;
            }
        }
    }
    ir::Program part;
    std::vector<Value> renumbered(program.size());
    for (Value value = 0; value < std::ssize(program); ++value) {
        if (needed[value]) {
            renumbered[value] = static_cast<Value>(part.size());
            for (Value& operand : part.emplace_back(program[value]).operands) {
                operand = operand == no_value ? no_value : renumbered[operand];
            }
        }
    }
    for (Value* use : uses) {
        *use = renumbered[*use];
    }
    return part;
}

}  // namespace pixfuse::plan
