#pragma once

// Scalar programs as C++ statements, which call the functions of kernels/scalar.cuh.

#include <string>
#include <string_view>
#include <vector>

#include "ir/stage.hpp"

namespace pixfuse::cuda {

/// Defines `v0`, `v1` and so on for a table or a finisher.
std::string statements(const ir::Stage& stage, const ir::Program& program, std::string_view indent);

/// The values of the prologue that its stores and sinks read, in order.
std::vector<ir::Value> prologue_results(const ir::Stage& stage);

/// The body of the function that returns those values for a group of `N` pixels.
std::string prologue_body(const ir::Stage& stage);

}  // namespace pixfuse::cuda
