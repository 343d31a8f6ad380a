#pragma once

// What each operation must give, in plain loops. It follows the documented rules and shares no code with the library.

#include <vector>

#include "pixfuse/integral.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/statistics.hpp"
#include "support/reference/array.hpp"

namespace pixfuse::test {

// clang-format off
enum class Op : std::uint8_t {
    negate, abs, sqr, sqrt, exp, log, isfinite, bit_not,
    add, subtract, multiply, divide, absdiff, minimum, maximum, pow,
    equal, not_equal, less, less_equal, greater, greater_equal,
    bit_and, bit_or, bit_xor, shift_left, shift_right,
    fma, clamp, where,
};

enum class Stat : std::uint8_t {
    sum, abs_sum, sqr_sum, count_nonzero, mean, std, min, max,
    first_min, min_x, min_y, first_max, max_x, max_y,
};
// clang-format on

namespace reference {

using Arrays = std::vector<const Array*>;

Array integer(std::int64_t value);
Array real(double value);

/// The narrowest integer dtype that holds `range`, or f64.
DType holding(Range range);

/// The float type that arithmetic on these operands uses.
DType float_for(const Arrays& operands, Role result);

/// The range of an operation on integers.
Range range_of(Op op, const Arrays& operands);

Array apply(Op op, const Arrays& operands);
Array cast(const Array& x, DType dtype);

Array crop(const Array& x, Box box);
Array flip(const Array& x, Flip flip);
Array transpose(const Array& x);
Array channel(const Array& x, int index);
Array merge(const Arrays& parts);
Array gray(const Array& x, ColorOrder order);

// A null mask selects everything.
Array statistic(Stat stat, const Array& x, const Array* mask);
Array norm(const Array& x, Norm kind, const Array* mask, bool per_channel);
Array norm_diff(const Array& a, const Array& b, Norm kind, const Array* mask, bool relative, bool per_channel);
Array reduce(const Array& x, Reduction reduction, Over over, const Array* mask, std::optional<DType> dtype);
Array histogram(const Array& x, int bins, Interval range, const Array* mask);
Array integral(const Array& x, bool squares, const IntegralOptions& options);

}  // namespace reference
}  // namespace pixfuse::test
