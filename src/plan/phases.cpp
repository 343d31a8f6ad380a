// Cuts a prologue at its `neighbor` instructions. A value that is read at an offset is computed once for each pixel,
// into a line buffer, by the phase whose number is how many such reads lie behind it.

#include <algorithm>
#include <map>

#include "plan/builder.hpp"
#include "plan/passes.hpp"

namespace pixfuse::plan {
namespace {

using ir::no_value;
using ir::Opcode;
using ir::Value;

class Phasing {
public:
    explicit Phasing(ir::Stage& stage) : whole_(std::move(stage.prologue)), stencil_(stage.stencil) {
        std::vector<int> depths;
        for (const auto& [opcode, dtype, operands, dy, dx, border] : whole_) {
            int depth = 0;
            for (const Value operand : operands) {
                depth = operand == no_value ? depth : std::max(depth, depths[operand]);
            }
            depths.push_back(opcode == Opcode::neighbor ? depth + 1 : depth);
            if (opcode == Opcode::neighbor) {
                const auto [place, is_new] =
                    buffer_of_.try_emplace({operands[0], operands[1], border}, stencil_.buffers.size());
                if (is_new) {
                    stencil_.buffers.push_back(
                        {depth, operands[0], dtype, static_cast<ir::Border>(border), whole_[operands[1]]});
                    stencil_.phases.resize(std::max<std::size_t>(stencil_.phases.size(), depth + 1));
                }
                ir::LineBuffer& buffer = stencil_.buffers[place->second];
                buffer.reach_y = std::max(buffer.reach_y, reach(dy, buffer.border));
                buffer.reach_x = std::max(buffer.reach_x, reach(dx, buffer.border));
            }
        }
        find_margins();
    }

    /// Writes the phases from the last to the first, since each runs as far ahead as the later ones need.
    ir::Program cut(std::span<Value* const> uses) {
        const auto count = static_cast<int>(stencil_.phases.size());
        ir::Program prologue = program_for(count, 0, uses);
        for (int phase = count; phase-- > 0;) {
            std::vector<Value*> results;
            for (ir::LineBuffer& buffer : stencil_.buffers) {
                if (buffer.phase == phase) {
                    results.push_back(&buffer.value);
                }
            }
            stencil_.phases[phase].program = program_for(phase, stencil_.phases[phase].lead, results);
        }
        for (const auto& [index, oldest] : oldest_rows_) {
            ir::LineBuffer& buffer = stencil_.buffers[index];
            buffer.rows = stencil_.phases[buffer.phase].lead - oldest + 1;
        }
        return prologue;
    }

private:
    static int reach(int offset, ir::Border border) { return std::abs(offset) + (border == ir::Border::inner ? 1 : 0); }

    void find_margins() {
        std::vector<int> margins(whole_.size());
        for (auto value = std::ssize(whole_); value-- > 0;) {
            const auto& [opcode, dtype, operands, dy, dx, border] = whole_[value];
            const int margin =
                margins[value] + (opcode == Opcode::neighbor ? reach(dx, static_cast<ir::Border>(border)) : 0);
            for (const Value operand : operands) {
                if (operand != no_value) {
                    margins[operand] = std::max(margins[operand], margin);
                }
            }
        }
        for (const ir::LineBuffer& buffer : stencil_.buffers) {
            int& margin = stencil_.phases[buffer.phase].margin;
            margin = std::max(margin, margins[buffer.value]);
        }
    }

    ir::Program program_for(int phase, int lead, std::span<Value* const> results) {
        Builder builder;
        std::map<Value, Value> made;
        const auto tap = [&](int index, int dy, int dx) {
            const ir::LineBuffer& buffer = stencil_.buffers[index];
            int& ahead = stencil_.phases[buffer.phase].lead;
            ahead = std::max(ahead, lead + buffer.reach_y);
            int& oldest = oldest_rows_.try_emplace(index, lead).first->second;
            oldest = std::min(oldest, lead - buffer.reach_y);
            return builder.emit({.opcode = Opcode::tap,
                                 .dtype = buffer.dtype,
                                 .index = index,
                                 .part = dy,
                                 .bits = static_cast<std::uint64_t>(dx)});
        };
        const auto make = [&](const auto& self, Value value) -> Value {
            if (const auto found = made.find(value); found != made.end()) {
                return found->second;
            }
            // What an earlier phase has in a buffer is not computed again.
            if (const auto held = buffer_of_.lower_bound({value, 0, 0});
                held != buffer_of_.end() && std::get<0>(held->first) == value) {
                const ir::LineBuffer& buffer = stencil_.buffers[held->second];
                if (buffer.phase < phase && buffer.border != ir::Border::inner) {
                    return made[value] = tap(held->second, 0, 0);
                }
            }
            ir::Instruction instruction = whole_[value];
            auto& [opcode, dtype, operands, dy, dx, border] = instruction;
            if (opcode == Opcode::neighbor) {
                return made[value] = tap(buffer_of_.at({operands[0], operands[1], border}), dy, dx);
            }
            for (Value& operand : operands) {
                operand = operand == no_value ? no_value : self(self, operand);
            }
            return made[value] = builder.emit(instruction);
        };
        for (Value* result : results) {
            *result = make(make, *result);
        }
        return builder.program();
    }

    ir::Program whole_;
    ir::Stencil& stencil_;
    /// By source, fill and border.
    std::map<std::tuple<Value, Value, std::uint64_t>, int> buffer_of_;
    /// The earliest row that each buffer must hold, counted from the prologue's.
    std::map<int, int> oldest_rows_;
};

}  // namespace

void cut_into_phases(ir::Stage& stage, std::span<Value* const> uses) {
    if (stage.stencil.is_used) {
        stage.prologue = Phasing(stage).cut(uses);
    }
}

}  // namespace pixfuse::plan
