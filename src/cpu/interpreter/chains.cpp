// The part of `CodeBuilder` that joins steps on 32-bit samples, where one is the only reader of another.

#include <algorithm>

#include "cpu/interpreter/builder.hpp"

namespace pixfuse::cpu {
namespace {

using ir::no_value;
using ir::Opcode;
using ir::Value;
using Kind = Link::Kind;

/// A longer chain would gain nothing more, and each step that joins one copies it.
constexpr std::size_t most_links = 32;

bool is_word(DType dtype) { return dtype == DType::u32 || dtype == DType::s32; }

/// The link of an instruction of 32 bits with one or two operands, of which the running value is at `position`.
std::optional<Kind> plain_kind(Opcode opcode, DType dtype, int position) {
    struct Row {
        Opcode opcode;
        std::optional<Kind> real, word, signed_word;
        bool commutes;
    };
    static constexpr Row rows[] = {
        {Opcode::add, Kind::add_f32, Kind::add_u32, Kind::add_u32, true},
        {Opcode::mul, Kind::mul_f32, Kind::mul_u32, Kind::mul_u32, true},
        {Opcode::sub, Kind::sub_f32, Kind::sub_u32, Kind::sub_u32, false},
        {Opcode::div, Kind::div_f32, {}, {}, false},
        {Opcode::absdiff, Kind::absdiff_f32, {}, {}, true},
        {Opcode::min, Kind::min_f32, {}, Kind::min_s32, false},
        {Opcode::max, Kind::max_f32, {}, Kind::max_s32, false},
        {Opcode::sqrt, Kind::sqrt_f32, {}, {}, false},
        {Opcode::floor, Kind::floor_f32, {}, {}, false},
        {Opcode::shr, {}, Kind::shr_u32, Kind::shr_s32, false},
    };
    if (opcode == Opcode::sub && dtype == DType::f32 && position == 1) {
        return Kind::sub_from_f32;
    }
    const Row* row = std::ranges::find(rows, opcode, &Row::opcode);
    if (row == std::end(rows) || (position != 0 && !row->commutes)) {
        return {};
    }
    return dtype == DType::f32 ? row->real : (dtype == DType::u32 ? row->word : row->signed_word);
}

/// The links that write a running value of dtype `from` as the narrower result of an instruction, if there are any.
std::vector<Link> last_links(Opcode opcode, DType from, DType to, Value result) {
    const Link low{.kind = size_of(to) == 1 ? Kind::store_8 : Kind::store_16, .operands = {result}};
    if (opcode == Opcode::convert && to == DType::f16) {
        return {{.kind = Kind::store_f16, .operands = {result}}};
    }
    if (opcode == Opcode::convert && is_word(from) && size_of(to) <= 2) {
        return {low};
    }
    if (opcode == Opcode::saturate && from == DType::f32 && (to == DType::u8 || to == DType::u16)) {
        return {{.kind = Kind::round_f32, .bits = 8 * size_of(to)}, low};
    }
    if (opcode == Opcode::saturate && from == DType::s32 && to == DType::u8) {
        return {{.kind = Kind::saturate_8, .operands = {result}}};
    }
    return {};
}

}  // namespace

Link CodeBuilder::link(Kind kind, std::initializer_list<Value> operands) const {
    Link result{.kind = kind};
    for (std::size_t i = 0; const Value operand : operands) {
        if (operand != no_value) {
            result.narrow = i == 0 ? dtype(operand) : result.narrow;
            result.operands[i] = facts_[operand].holder;
            result.uniform[i++] = facts_[operand].uniform;
        }
    }
    return result;
}

bool CodeBuilder::has_one_reader(Value value) const {
    return facts_[value].readers == 1 && !facts_[value].kept && !facts_[value].uniform;
}

/// The link that makes `value` of its operand at `position`.
std::optional<Link> CodeBuilder::link_from(Value value, int position) const {
    const auto& [opcode, type, operands, index, part, bits] = program_[value];
    const bool real = type == DType::f32;
    if (operands[position] == no_value || (!real && !is_word(type))) {
        return {};
    }
    if (facts_[value].role == Role::scaling && position == 2) {
        return link(real ? Kind::add_scaled_f32 : Kind::add_scaled_u32, {operands[0], operands[1]});
    }
    if (facts_[value].role != Role::plain) {
        return {};
    }
    if (const auto kind = plain_kind(opcode, type, position)) {
        Link plain = link(*kind, {operands[1 - position]});
        plain.bits = index;
        return plain;
    }
    if (opcode == Opcode::fma && position < 2) {
        return link(Kind::fma_f32, {operands[1 - position], operands[2]});
    }
    if (opcode == Opcode::convert && real && dtype(operands[0]) == DType::s32) {
        return Link{.kind = Kind::s32_to_f32};
    }
    if (opcode == Opcode::select && position == 1 && !facts_[operands[0]].uniform) {
        return link(Kind::keep_where, {operands[0], operands[2]});
    }
    if (opcode == Opcode::select && position == 2 && has_one_reader(facts_[operands[0]].holder)) {
        const ir::Instruction& test = program_[facts_[operands[0]].holder];
        if (test.opcode == Opcode::eq && dtype(test.operands[0]) == DType::f32) {
            return link(Kind::replace_f32, {test.operands[0], test.operands[1], operands[1]});
        }
    }
    return {};
}

/// The links that make `value` from registers alone, if there are any.
std::vector<Link> CodeBuilder::first_links(Value value) const {
    const auto& [opcode, type, operands, index, part, bits] = program_[value];
    const bool real = type == DType::f32;
    const bool scaling = facts_[value].role == Role::scaling;
    const DType from = dtype(operands[0]);
    const bool narrow = from == DType::u8 || from == DType::u16 || from == DType::s16 || from == DType::f16;
    if ((scaling || opcode == Opcode::convert) && narrow && (real || is_word(type))) {
        std::vector links{link(real ? Kind::widen_f32 : Kind::widen_u32, {operands[0]})};
        if (scaling) {
            links.push_back(link(real ? Kind::mul_f32 : Kind::mul_u32, {operands[1]}));
        }
        if (operands[2] != no_value) {
            links.push_back(link(real ? Kind::add_f32 : Kind::add_u32, {operands[2]}));
        }
        return links;
    }
    // A `select` takes in its comparison, so it can only go on with a chain that is sure to run.
    const auto next = opcode == Opcode::select ? std::nullopt : link_from(value, 0);
    return next ? std::vector{link(Kind::load, {operands[0]}), *next} : std::vector<Link>();
}

/// Moves the chain of one of the step's operands into it, if it can go on from there.
bool CodeBuilder::extend_chain(Step& step, std::span<std::vector<Link>> chains) {
    const auto& [opcode, type, operands, index, part, bits] = program_[step.result];
    for (int position = 0; position < 3 && operands[position] != no_value; ++position) {
        const Value source = facts_[operands[position]].holder;
        if (chains[source].empty() || chains[source].size() > most_links || !has_one_reader(source)) {
            continue;
        }
        const auto next = link_from(step.result, position);
        const std::vector<Link> ending = next ? std::vector{*next, {.kind = Kind::store_32, .operands = {step.result}}}
                                              : last_links(opcode, dtype(operands[0]), type, step.result);
        if (ending.empty()) {
            continue;
        }
        step.links = chains[source];
        step.links.insert(step.links.end(), ending.begin(), ending.end());
        if (next) {
            chains[step.result] = {step.links.begin(), step.links.end() - 1};
        }
        facts_[source].joined_to = step.result;
        if (next && next->kind == Kind::replace_f32) {
            facts_[facts_[operands[0]].holder].joined_to = step.result;
        }
        step.loop = chain_loop(step.links);
        return true;
    }
    return false;
}

void CodeBuilder::join_chains(Code& code) {
    if (chain_loop({}) == nullptr) {
        return;
    }
    std::vector<std::vector<Link>> chains(program_.size());
    for (Step& step : code.steps) {
        if (!extend_chain(step, chains)) {
            chains[step.result] = first_links(step.result);
        }
    }
    std::erase_if(code.steps, [&](const Step& step) { return facts_[step.result].joined_to != no_value; });
}

}  // namespace pixfuse::cpu
