#pragma once

// Single values of any dtype, for the reference.

#include <array>
#include <cstddef>
#include <limits>

#include "pixfuse/dtype.hpp"

namespace pixfuse::test {

/// Holds every value of every dtype exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double inf = std::numeric_limits<double>::infinity();

/// All but u64, which can only be moved.
inline constexpr std::array arithmetic_dtypes{DType::boolean, DType::u8,   DType::s8,  DType::u16,
                                              DType::s16,     DType::u32,  DType::s32, DType::s64,
                                              DType::f16,     DType::bf16, DType::f32, DType::f64};

/// The finite ends of a dtype.
Number lowest(DType dtype);
Number highest(DType dtype);

/// What a cast or a store gives.
Number round_to(DType dtype, Number value);

Number decode(DType dtype, const std::byte* bytes);

/// `value` must be one that the dtype holds.
void encode(DType dtype, Number value, std::byte* bytes);

}  // namespace pixfuse::test
