#pragma once

// Appends to a program, merging what is computed twice.

#include <map>
#include <tuple>

#include "ir/program.hpp"

namespace pixfuse::plan {

class Builder {
public:
    ir::Value emit(const ir::Instruction& instruction);
    ir::Value constant(DType dtype, std::uint64_t bits);

    /// Converts between any two dtypes, in the steps that back ends have. To an integer it keeps the low bits unless
    /// it `saturates`; to bool it compares with 0.
    ir::Value convert(ir::Value value, DType to, bool saturates = false);

    /// Converts a value that `to` is known to hold.
    ir::Value narrow(ir::Value value, DType to);

    /// A bool or a u8 that is not zero where `value` is not.
    ir::Value condition(ir::Value value);

    [[nodiscard]] const ir::Program& program() const { return program_; }

private:
    ir::Program program_;
    std::map<std::tuple<ir::Opcode, DType, std::array<ir::Value, 3>, int, int, std::uint64_t>, ir::Value> known_;
};

}  // namespace pixfuse::plan
