// The part of `CodeBuilder` that turns a program into steps and registers.

#include <algorithm>
#include <queue>
#include <utility>

#include "base/fail.hpp"
#include "cpu/dtypes.hpp"
#include "cpu/interpreter/builder.hpp"

namespace pixfuse::cpu {
namespace {

using ir::Opcode;
using ir::Value;

/// A transposed tile has to be long both ways, even if that takes it into the second-level cache.
constexpr int transposed_tile = 64 * 64;

/// Nanoseconds for a byte to come from or go to memory, and for an addition on a byte.
constexpr double memory_time = 0.02;
constexpr double addition_time = 0.004;

/// `place` is where among `operands` it is, once it has been added.
Port& port_for(std::vector<Port>& operands, std::optional<std::size_t>& place, int index, const ir::Access& access) {
    if (!place) {
        const int size = size_of(access.dtype);
        place = operands.size();
        operands.push_back({index, size, access, movers(size), {}});
    }
    return operands[*place];
}

/// What one pixel takes in the memory of those loads and outputs whose access `counts`.
template <class F>
int port_bytes(const Code& code, F counts) {
    int bytes = 0;
    for (const std::vector<Port>* operands : {&code.loads, &code.stores}) {
        for (const Port& operand : *operands) {
            bytes += counts(operand.access) ? operand.size * static_cast<int>(operand.channels.size()) : 0;
        }
    }
    return bytes;
}

/// The first of as many last steps as it takes to prefetch the next tile.
std::size_t first_fetching(const Code& code) {
    int bytes = port_bytes(code, [](const ir::Access& access) { return access.step == 1; });
    std::size_t first = code.steps.size();
    for (; first > 0 && bytes > 0; --first) {
        bytes -= code.steps[first - 1].width;
    }
    return first;
}

/// Where starting a tile takes as long as copying a row that could have been used in place.
int short_row(const Code& code, int loops) {
    // In bytes that could be copied meanwhile.
    constexpr int tile_cost = 512;
    constexpr int step_cost = 256;
    const int bytes = port_bytes(code, [](const ir::Access& access) { return access.step == 1; });
    const int cost = tile_cost + step_cost * loops;
    return bytes == 0 ? max_tile : std::max(cost / bytes, least_tile);
}

}  // namespace

void CodeBuilder::mark_live() {
    for (Value value = static_cast<Value>(program_.size()) - 1; value >= 0; --value) {
        facts_[value].live |= facts_[value].kept;
        for (const Value operand : program_[value].operands) {
            if (operand != ir::no_value && facts_[value].live) {
                facts_[facts_[operand].holder].live = true;
                ++facts_[facts_[operand].holder].readers;
            }
        }
    }
}

Loop CodeBuilder::loop_of(Value value) const {
    const auto& [opcode, result, operands, index, part, bits] = program_[value];
    if (facts_[value].role == Role::channels) {
        return channels_loop(static_cast<Reduction>(index), part != 0, {result, operands[1] != ir::no_value},
                             stage_.loads[program_[operands[0]].index].channels);
    }
    if (facts_[value].is_total()) {
        const bool distance = facts_[value].role == Role::distances;
        return total_loop(static_cast<Reduction>(index), part != 0,
                          {result, operands[distance ? 2 : 1] != ir::no_value, distance});
    }
    if (facts_[value].role == Role::saturating) {
        return saturating_loop(opcode, result);
    }
    if (facts_[value].role == Role::scaling) {
        return scaling_loop(dtype(operands[0]), result, operands[2] != ir::no_value);
    }
    const DType last_operand = dtype(operands[ir::info(opcode).operands - 1]);
    switch (opcode) {
        case Opcode::lookup:
            return lookup_loop(size_of(result));
        case Opcode::convert:
        case Opcode::saturate:
            return conversion_loop(opcode, last_operand, result);
        case Opcode::sin:
        case Opcode::cos:
        case Opcode::atan2:
        case Opcode::fmod:
            return trigonometry_loop(opcode, last_operand);
        case Opcode::exp:
        case Opcode::log:
        case Opcode::pow:
            return math_loop(opcode, last_operand);
        default:
            return arithmetic_loop(opcode, last_operand);
    }
}

Step CodeBuilder::step_of(Value value) const {
    if (const std::optional<Step>& nary = facts_[value].nary) {
        return *nary;
    }
    const ir::Instruction& instruction = program_[value];
    Step step{.loop = loop_of(value), .result = value, .shift = instruction.index, .width = size_of(instruction.dtype)};
    if (step.loop == nullptr) {
        fail<InternalError>("cpu", "there is no {} that gives {}", ir::info(instruction.opcode).name,
                            name_of(instruction.dtype));
    }
    for (int i = 0; i < 3 && instruction.operands[i] != ir::no_value; ++i) {
        const Facts& operand = facts_[instruction.operands[i]];
        step.operands[i] = operand.holder;
        step.index_masks[i] = operand.uniform ? 0 : ~std::size_t{0};
        step.width = std::max(step.width, width_of(operand.holder));
    }
    if (instruction.opcode == Opcode::lookup) {
        step.operands[1] = static_cast<int>(program_.size()) + instruction.index;
    }
    return step;
}

void CodeBuilder::add_instruction(Code& code, Value value) {
    const ir::Instruction& instruction = program_[value];
    const Facts& facts = facts_[value];
    const int size = width_of(value);
    if (instruction.operands[0] != ir::no_value) {
        if (facts.uniform) {
            code.uniform_steps.push_back({step_of(value), size});
        } else {
            const Step& step = code.steps.emplace_back(step_of(value));
            const int cost = std::max({ir::info(instruction.opcode).cost, 2 * static_cast<int>(step.terms.size()), 2});
            code.pixel_time += addition_time * step.width * cost;
        }
    } else if (facts.uniform) {
        code.uniforms.push_back({value, instruction});
        code.varies_by_image |= instruction.opcode == Opcode::load;
    } else if (facts.role == Role::pixels) {
        const ir::Access whole{.dtype = instruction.dtype, .pattern = ir::Pattern::row, .step = 1, .channel_step = 1};
        code.loads.push_back({instruction.index, size, whole, movers(size), {{0, value}}});
        code.pixel_time += memory_time * size;
    } else if (instruction.opcode == Opcode::load) {
        const ir::Access& access = stage_.loads[instruction.index];
        Port& load = port_for(code.loads, load_places_[instruction.index], instruction.index, access);
        load.channels.push_back({instruction.part, value});
        load.shared = facts.shared;
        code.transposed |= access.pattern == ir::Pattern::column;
        code.pixel_time += memory_time * size;
    } else {
        code.inputs.push_back({value, instruction});
    }
}

void CodeBuilder::add_store(Code& code, const ir::Store& store) {
    const Register value = keep(store.value);
    const ir::Access& access = stage_.outputs[store.output];
    const Opcode opcode = program_[value].opcode;
    const bool direct = access.sampling.plain() && !std::exchange(facts_[value].stored, true) &&
                        opcode != Opcode::load && opcode != Opcode::tap;
    port_for(code.stores, store_places_[store.output], store.output, access)
        .channels.push_back({store.channel, value, direct});
    code.transposed |= access.pattern == ir::Pattern::column;
    code.pixel_time += memory_time * size_of(access.dtype);
}

void CodeBuilder::place_registers(Code& code, std::optional<int> tile) const {
    const auto count = static_cast<Value>(program_.size());
    std::vector<Value> last_use(count, 0);
    for (Value value = 0; value < count; ++value) {
        for (const Register operand : facts_[value].live ? reads(value) : std::vector<Register>()) {
            last_use[operand] = value;
        }
    }

    // A value takes a slot of its size whose last reader has already run. Inputs are there from the start.
    using Busy = std::pair<Value, std::size_t>;
    std::array<std::priority_queue<Busy, std::vector<Busy>, std::greater<>>, sizeof(double) + 1> busy_until;
    std::array<std::vector<std::size_t>, sizeof(double) + 1> free_slots;
    std::vector<int> slot_sizes;
    std::vector<std::optional<std::size_t>> slot_of(count);
    int pixel_bytes = 0;
    const auto place = [&](Value value, Value now) {
        const int size = width_of(value);
        auto& busy = busy_until.at(size);
        auto& free = free_slots.at(size);
        for (; !busy.empty() && busy.top().first < now; busy.pop()) {
            free.push_back(busy.top().second);
        }
        if (free.empty()) {
            free.push_back(slot_sizes.size());
            slot_sizes.push_back(size);
            pixel_bytes += size;
        }
        slot_of[value] = free.back();
        busy.emplace(facts_[value].kept ? count : last_use[value], free.back());
        free.pop_back();
    };
    const auto outlasts_row = [&](Value value) { return facts_[value].shared && facts_[value].kept; };
    for (Value value = 0; value < count; ++value) {
        if (facts_[value].live && !facts_[value].uniform && program_[value].opcode != Opcode::tap &&
            (program_[value].operands[0] == ir::no_value || outlasts_row(value))) {
            place(value, 0);
        }
    }
    for (const Step& step : code.steps) {
        if (!facts_[step.result].is_total() && !outlasts_row(step.result)) {
            place(step.result, step.result);
        }
    }

    // The cache also holds the next tile of each operand, and this one too unless it stands in for a register.
    const int copied = port_bytes(code, [](const ir::Access& access) { return access.step != 1; });
    pixel_bytes += port_bytes(code, [](const ir::Access&) { return true; }) + copied;
    const int budget = code.transposed ? 8 * cache_budget : cache_budget;
    const int fitting = budget / std::max(pixel_bytes, 1) / least_tile * least_tile;
    // Loops on memory in place gain more from being long than they lose by leaving the cache, and so do the many
    // short steps of chroma. Copies do not.
    const int shortest = (code.shared_rows != ir::Pairing::none ? 8 : (copied == 0 ? 2 : 1)) * least_tile;
    code.tile = tile.value_or(std::clamp(fitting, shortest, code.transposed ? transposed_tile : max_tile));

    std::vector<std::size_t> slot_offsets;
    for (const int size : slot_sizes) {
        slot_offsets.push_back(code.frame_bytes);
        code.frame_bytes += static_cast<std::size_t>(size) * code.tile;
    }
    for (Value value = 0; value < count; ++value) {
        const std::optional<std::size_t> slot = slot_of[value];
        code.offsets.push_back(slot ? slot_offsets[*slot] : code.frame_bytes);
        code.frame_bytes += !slot && facts_[value].live ? unrolled * vector_bytes : 0;
    }
}

Code CodeBuilder::finish(std::span<const ir::Store> stores, std::optional<int> tile) {
    for (const ir::Store& store : stores) {
        keep(store.value);
    }
    Code code;
    mark_live();
    if (shares_rows_) {
        mark_shared(code);
    }
    join_steps();
    for (Value value = 0; value < static_cast<Value>(program_.size()); ++value) {
        if (facts_[value].live) {
            add_instruction(code, value);
        }
    }
    for (const ir::Store& store : stores) {
        add_store(code, store);
    }
    for (Port& load : code.loads) {
        for (Port::Channel& channel : load.channels) {
            channel.direct = facts_[channel.value].stored;
        }
    }
    // Streams are prefetched in order, and there may not be steps enough for all.
    std::ranges::stable_sort(code.loads, std::greater(), &Port::size);
    place_registers(code, tile);
    if (!code.steps.empty()) {
        // A first step that only waits for memory does worse if it also prefetches.
        const Value first = code.steps.front().result;
        const bool waits =
            !facts_[first].is_total() && code.steps.front().terms.empty() && ir::info(program_[first].opcode).cost == 1;
        code.first_fetching = std::max<std::size_t>(first_fetching(code), waits ? 1 : 0);
    }
    if (code.shared_rows != ir::Pairing::none) {
        std::ranges::copy_if(code.steps, std::back_inserter(code.second_row_steps),
                             [&](const Step& step) { return !facts_[step.result].shared; });
        // If the join fetched the output all at once, the next tile's chroma would wait behind it.
        code.fetches_pixels = !code.second_row_steps.empty();
        code.first_fetching = 0;
    }
    int loops = 0;
    for (const Step& step : code.steps) {
        // Each of two totals of each channel ends in a long reduction.
        loops += facts_[step.result].role == Role::channels ? 8 : 1;
    }
    code.short_row = short_row(code, loops);
    if (needs_tables_ || std::ranges::find(program_, Opcode::lookup, &ir::Instruction::opcode) != program_.end()) {
        for (const ir::Program& program : stage_.tables) {
            CodeBuilder table(stage_, program);
            const Register result = table.keep(static_cast<Value>(program.size()) - 1);
            code.tables.push_back(table.finish({}, table_entries));
            code.tables.back().result = result;
            code.varies_by_image |= code.tables.back().varies_by_image;
        }
    }
    return code;
}

}  // namespace pixfuse::cpu
