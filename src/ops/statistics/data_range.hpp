#pragma once

// The span of an image's possible values, which only u8 is taken to imply.

#include <cmath>
#include <optional>

#include "base/fail.hpp"
#include "pixfuse/expr.hpp"

namespace pixfuse::ops {

inline std::optional<double> known_range(std::string_view operation, const Expr& a, const Expr& b,
                                         std::optional<double> given) {
    if (given && !(std::isfinite(*given) && *given > 0)) {
        fail(operation, "data_range must be positive and finite, not {}", *given);
    }
    return !given && a.dtype() == DType::u8 && b.dtype() == DType::u8 ? 255 : given;
}

inline double required_range(std::string_view operation, const Expr& a, const Expr& b, std::optional<double> given) {
    const std::optional<double> range = known_range(operation, a, b, given);
    if (!range) {
        fail(operation, "data_range is required for {} images: for example 4095 for 12-bit data, or 1 for 0..1",
             name_of(a.dtype() == DType::u8 ? b.dtype() : a.dtype()));
    }
    return *range;
}

}  // namespace pixfuse::ops
