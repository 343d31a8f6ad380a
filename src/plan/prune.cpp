#include "plan/prune.hpp"

namespace pixfuse::plan {

using ir::no_value;
using ir::Value;

std::vector<Value*> prologue_uses(ir::Stage& stage) {
    std::vector<Value*> uses;
    for (ir::Store& store : stage.stores) {
        uses.push_back(&store.value);
    }
    for (ir::Sink& sink : stage.sinks) {
        for (Value& value : sink.values) {
            uses.push_back(&value);
        }
        if (sink.mask != no_value) {
            uses.push_back(&sink.mask);
        }
    }
    return uses;
}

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

void prune(ir::Stage& stage) {
    stage.prologue = needed_part(stage.prologue, prologue_uses(stage));
    std::vector<Value*> results;
    results.reserve(stage.results.size());
    for (ir::Store& result : stage.results) {
        results.push_back(&result.value);
    }
    stage.finisher = needed_part(stage.finisher, results);
}

}  // namespace pixfuse::plan
