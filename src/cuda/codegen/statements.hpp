#pragma once

// Scalar programs as C++ statements, which call the functions of cuda/device/scalar.cuh.

#include <string>
#include <string_view>
#include <vector>

#include "ir/stage.hpp"

namespace pixfuse::cuda {

/// Defines `v0`, `v1` and so on for a table or a finalize step.
std::string statements(const ir::Stage& stage, const ir::Program& program, std::string_view indent);

/// The body of the function that returns these values of the prologue for a group of `N` pixels.
std::string prologue_body(const ir::Stage& stage, const std::vector<ir::Value>& results);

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
