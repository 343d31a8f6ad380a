// The part of `CodeBuilder` that finds n-ary steps. A filter or a colour matrix is many short instructions, each of
// which would otherwise pass its result through the cache.

#include <algorithm>

#include "cpu/interpreter/builder.hpp"

namespace pixfuse::cpu {

using ir::Opcode;
using ir::Value;
using How = Term::How;

/// Takes what it can into the step of one value.
class CodeBuilder::Joiner {
public:
    Joiner(const CodeBuilder& builder, Value root) : program_(builder.program_), facts_(builder.facts_), root_(root) {}

    std::optional<Step> step() {
        const ir::Instruction& last = program_[root_];
        Step step{.result = root_};
        if (is(root_, Opcode::min) || is(root_, Opcode::max)) {
            dtype_ = last.dtype;
            step.loop = add_extreme(root_, last.opcode) ? extreme_loop(last.opcode, dtype_) : nullptr;
        } else {
            step.ending.size = size_of(last.dtype);
            Value sum = root_;
            if (ends_a_sum(last)) {
                step.ending.saturates = last.opcode == Opcode::saturate;
                sum = last.operands[0];
            }
            dtype_ = program_[sum].dtype;
            step.ending.is_signed = is_signed_integer(dtype_);
            if (takes(sum, Opcode::shr)) {
                step.shift = program_[sum].index;
                sum = program_[sum].operands[0];
            }
            step.loop = dtype_ == DType::f16 || dtype_ == DType::bf16 ? nullptr : sum_loop(dtype_);
            if (step.loop != nullptr) {
                add_sum(sum, false);
            }
            if (!is_float(dtype_)) {
                // A loop chooses how to add only once for a run of like terms.
                std::ranges::stable_sort(terms_, {}, [](const Term& term) { return std::pair(term.dtype, term.how); });
                step.multiplies_all =
                    size_of(dtype_) == 2 && std::ranges::count(terms_, How::multiply_add, &Term::how) > 0;
            }
        }
        step.width = size_of(dtype_);
        step.terms = std::move(terms_);
        const bool reads_itself = std::ranges::count(step.terms, root_, &Term::samples) != 0;
        return step.loop != nullptr && taken_ > 0 && !reads_itself ? std::optional(std::move(step)) : std::nullopt;
    }

private:
    [[nodiscard]] Value holder(Value value) const { return facts_[value].holder; }
    [[nodiscard]] bool is_uniform(Value value) const { return facts_[value].uniform; }

    [[nodiscard]] bool is(Value value, Opcode opcode) const {
        return program_[value].opcode == opcode && facts_[value].role == Role::plain && !is_uniform(value);
    }

    /// Whether the value is an `opcode` that can be left to this step.
    [[nodiscard]] bool can_take(Value value, Opcode opcode) const {
        const Facts& facts = facts_[value];
        return is(value, opcode) &&
               (value == root_ || (facts.readers == 1 && !facts.kept && facts.shared == facts_[root_].shared));
    }

    bool takes(Value value, Opcode opcode) {
        const bool can = can_take(value, opcode);
        taken_ += can && value != root_ ? 1 : 0;
        return can;
    }

    [[nodiscard]] bool ends_a_sum(const ir::Instruction& last) const {
        const bool saturates = is(root_, Opcode::saturate);
        if (!saturates && !is(root_, Opcode::convert)) {
            return false;
        }
        const DType from = program_[last.operands[0]].dtype;
        if (is_float(from)) {
            return from == DType::f32 &&
                   (last.dtype == DType::u8 || last.dtype == (saturates ? DType::u16 : DType::f16)) && has_vectors();
        }
        return !is_float(last.dtype) && size_of(last.dtype) < size_of(from) && (!saturates || last.dtype == DType::u8);
    }

    /// The value, or the narrower one that it was widened from, even if others need it widened.
    Term term_of(Value value, How how) {
        value = holder(value);
        if (is(value, Opcode::convert) && facts_[value].shared == facts_[root_].shared) {
            const Value narrow = program_[value].operands[0];
            const DType from = program_[narrow].dtype == DType::boolean ? DType::u8 : program_[narrow].dtype;
            const bool is_cheap = !is_float(dtype_) || facts_[value].readers == 1;
            if ((from == DType::u8 || from == DType::u16 || from == DType::s16) && size_of(from) < size_of(dtype_) &&
                is_cheap && value != root_) {
                ++taken_;
                return {holder(narrow), from, false, how};
            }
        }
        return {value, dtype_, is_uniform(value), how};
    }

    /// Adds a product of which one factor is uniform.
    void add_product(Value value, How how, bool negates) {
        const auto [a, b, c] = program_[value].operands;
        Term term = term_of(is_uniform(a) ? b : a, how);
        term.weight = holder(is_uniform(a) ? a : b);
        term.negates = negates;
        terms_.push_back(term);
    }

    [[nodiscard]] bool is_weighted(Value value) const {
        const auto [a, b, c] = program_[value].operands;
        return b != ir::no_value && is_uniform(a) != is_uniform(b);
    }

    void add_term(Value value, bool negates) {
        value = holder(value);
        if (is_weighted(value) && takes(value, Opcode::mul)) {
            add_product(value, How::multiply_add, negates);
        } else {
            terms_.push_back(term_of(value, negates ? How::subtract : How::add));
        }
    }

    [[nodiscard]] bool is_sum(Value value) const {
        return can_take(value, Opcode::add) || can_take(value, Opcode::sub) || can_take(value, Opcode::fma);
    }

    /// Integers add up in any order. Floats must keep theirs, so only one operand of each addition may be a sum.
    void add_sum(Value value, bool negates) {
        value = holder(value);
        auto [a, b, c] = program_[value].operands;
        const bool subtracts = takes(value, Opcode::sub);
        if (subtracts || takes(value, Opcode::add)) {
            if (!subtracts && !is_sum(holder(a)) && is_sum(holder(b))) {
                std::swap(a, b);
            }
            add_sum(a, negates);
            is_float(dtype_) ? add_term(b, subtracts) : add_sum(b, negates != subtracts);
        } else if (is_weighted(value) && takes(value, Opcode::fma)) {
            add_sum(c, false);
            add_product(value, How::fma, false);
        } else {
            add_term(value, negates);
        }
    }

    /// False if an operand is uniform.
    bool add_extreme(Value value, Opcode opcode) {
        const auto [a, b, none] = program_[value].operands;
        if (!takes(value, opcode)) {
            terms_.push_back({holder(value), dtype_});
            return !is_uniform(value);
        }
        const bool varies = add_extreme(a, opcode);
        terms_.push_back({holder(b), dtype_});
        return varies && !is_uniform(b);
    }

    const ir::Program& program_;
    const std::vector<Facts>& facts_;
    Value root_;
    DType dtype_{};
    std::vector<Term> terms_;
    /// How many instructions need no step of their own.
    int taken_ = 0;
};

std::vector<Register> CodeBuilder::reads(Value value) const {
    std::vector<Register> registers;
    if (const std::optional<Step>& step = facts_[value].nary) {
        for (const Term& term : step->terms) {
            registers.push_back(term.samples);
            if (term.how >= How::multiply_add) {
                registers.push_back(term.weight);
            }
        }
        return registers;
    }
    for (const Value operand : program_[value].operands) {
        if (operand != ir::no_value) {
            registers.push_back(facts_[operand].holder);
        }
    }
    return registers;
}

void CodeBuilder::join_steps() {
    // From the results backwards, so that each step takes all that it can, and what it has taken is no longer needed.
    std::vector<bool> needed(program_.size());
    for (auto value = static_cast<Value>(program_.size()); value-- > 0;) {
        facts_[value].live = needed[value] || facts_[value].kept;
        if (facts_[value].live) {
            facts_[value].nary = Joiner(*this, value).step();
            for (const Register operand : reads(value)) {
                needed[operand] = true;
            }
        }
    }
}

}  // namespace pixfuse::cpu
