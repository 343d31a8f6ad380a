#pragma once

// Writes a small footprint as `neighbor` instructions and arithmetic.

#include <functional>

#include "ir/footprint.hpp"
#include "plan/builder.hpp"

namespace pixfuse::plan {

struct Taps {
    Builder& builder;
    const ir::Footprint& footprint;
    ir::Value source;
    ir::Value fill;

    /// `scalar` gives the value of a weight that is not compiled in.
    [[nodiscard]] ir::Value sum(DType dtype, const std::function<ir::Value(int weight)>& scalar) const;
    [[nodiscard]] ir::Value extreme() const;

    /// Of a square of 1, 3 or 5.
    [[nodiscard]] ir::Value median() const;

private:
    [[nodiscard]] ir::Value at(ir::Value value, int dy, int dx) const;
};

}  // namespace pixfuse::plan
