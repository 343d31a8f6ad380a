#pragma once

// Scalar programs as C++ statements, which call the functions of cuda/device/scalar.cuh.

#include <string>
#include <string_view>
#include <vector>

#include "ir/stage.hpp"

namespace pixfuse::cuda {

/// Defines `v0`, `v1` and so on for a table or a finalize step.
std::string statements(const ir::Stage& stage, const ir::Program& program, std::string_view indent);

/// A scalar or a constant.
std::string number_expression(const ir::Stage& stage, const ir::Instruction& number);

/// Statements that compute some values of a prologue or a phase for a group of `N` pixels.
struct GroupCode {
    std::string statements;
    /// For each value, an expression that is `Lanes` or `Pairs`.
    std::vector<std::string> results;
};

/// `lead` is the phase's, and `in_pairs` tells which line buffers hold pairs.
GroupCode group_code(const ir::Stage& stage, const ir::Program& program, int lead, const std::vector<bool>& in_pairs,
                     const std::vector<ir::Value>& results);

/// The name of the type of a value of the prologue.
inline std::string_view type_of(const ir::Stage& stage, ir::Value value) {
    return name_of(stage.prologue[value].dtype);
}

/// `line(i)` for each index of `items`, joined.
template <class Items, class Line>
std::string each(const Items& items, Line line) {
    std::string text;
    for (int i = 0; i < std::ssize(items); ++i) {
        text += line(i);
    }
    return text;
}

}  // namespace pixfuse::cuda
