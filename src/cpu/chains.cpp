// The part of `CodeBuilder` that joins steps on 32-bit samples, where one is the only reader of another.

#include <algorithm>

#include "cpu/builder.hpp"

namespace pixfuse::cpu {
namespace {

using ir::no_value;
using ir::Opcode;
using ir::Value;
using Kind = Link::Kind;

bool is_word(DType dtype) { return dtype == DType::u32 || dtype == DType::s32; }

/// The link of an instruction with two operands, of which the running value is the one at `position`.
std::optional<Kind> binary_kind(Opcode opcode, bool real, int position) {
    if (opcode == Opcode::add) {
        return real ? Kind::add_f32 : Kind::add_u32;
    }
    if (opcode == Opcode::mul) {
        return real ? Kind::mul_f32 : Kind::mul_u32;
    }
    if (!real || position != 0) {
        return {};
    }
    switch (opcode) {
        case Opcode::sub:
            return Kind::sub_f32;
        case Opcode::div:
            return Kind::div_f32;
        case Opcode::min:
            return Kind::min_f32;
        case Opcode::max:
            return Kind::max_f32;
        default:
            return {};
    }
}

}  // namespace

Link CodeBuilder::link(Kind kind, std::initializer_list<Value> operands) const {
    Link result{.kind = kind};
    for (std::size_t i = 0; const Value operand : operands) {
        result.operands[i] = facts_[operand].holder;
        result.uniform[i++] = facts_[operand].uniform;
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
    if (facts_[value].form == Form::scaling && position == 2 && dtype(operands[0]) == DType::u8) {
        return link(real ? Kind::add_scaled_f32 : Kind::add_scaled_u32, {operands[0], operands[1]});
    }
    if (facts_[value].form != Form::plain) {
        return {};
    }
    if (const auto kind = binary_kind(opcode, real, position)) {
        return link(*kind, {operands[1 - position]});
    }
    if (opcode == Opcode::fma && position < 2) {
        return link(Kind::fma_f32, {operands[1 - position], operands[2]});
    }
    if (opcode == Opcode::shr && type == DType::u32) {
        return Link{.kind = Kind::shr_u32, .shift = index};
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
    const bool scaling = facts_[value].form == Form::scaling;
    if ((scaling || opcode == Opcode::convert) && dtype(operands[0]) == DType::u8 && (real || is_word(type))) {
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
    const bool narrows = opcode == Opcode::convert && type == DType::u8;
    for (int position = 0; position < 3 && operands[position] != no_value; ++position) {
        const Value source = facts_[operands[position]].holder;
        const auto next = link_from(step.result, position);
        if (chains[source].empty() || !has_one_reader(source) || (!next && !narrows)) {
            continue;
        }
        step.links = chains[source];
        if (next) {
            step.links.push_back(*next);
            chains[step.result] = step.links;
        }
        facts_[source].joined_to = step.result;
        if (opcode == Opcode::select) {
            facts_[facts_[operands[0]].holder].joined_to = step.result;
        }
        step.loop = chain_loop(size_of(type));
        return true;
    }
    return false;
}

void CodeBuilder::join_chains(Code& code) {
    if (chain_loop(sizeof(float)) == nullptr) {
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
