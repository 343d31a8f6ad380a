#pragma once

// What each operation must give, in plain loops. It follows the documented rules and shares no code with the library.

#include <array>
#include <string_view>
#include <vector>

#include "pixfuse/integral.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/statistics.hpp"
#include "support/reference/array.hpp"

namespace pixfuse::test {

/// Whether an operation works in any dtype, or in floats and is correctly rounded, or in floats to a few ulp.
enum class Works : std::uint8_t { any, floats, near };

/// Each pointwise operation: its name, its number of operands, how it works, the library's expression, and its plain
/// arithmetic. `apply` has that of `bit_not` and `clamp`, which depends on the dtypes.
// clang-format off
#define PIXFUSE_TESTED_OPERATIONS(X) \
    X(negate, 1, any, -a, -a) \
    X(abs, 1, any, abs(a), std::abs(a)) \
    X(sqr, 1, any, sqr(a), a * a) \
    X(sqrt, 1, floats, sqrt(a), std::sqrt(a)) \
    X(exp, 1, near, exp(a), std::exp(a)) \
    X(log, 1, near, log(a), std::log(a)) \
    X(isfinite, 1, any, isfinite(a), std::isfinite(a)) \
    X(bit_not, 1, any, ~a, a) \
    X(add, 2, any, a + b, a + b) \
    X(subtract, 2, any, a - b, a - b) \
    X(multiply, 2, any, a * b, a * b) \
    X(divide, 2, floats, a / b, a / b) \
    X(absdiff, 2, any, absdiff(a, b), std::abs(a - b)) \
    X(minimum, 2, any, minimum(a, b), a < b || std::isnan(a) ? a : b) \
    X(maximum, 2, any, maximum(a, b), a > b || std::isnan(a) ? a : b) \
    X(pow, 2, near, pow(a, b), std::pow(a, b)) \
    X(equal, 2, any, a == b, a == b) \
    X(not_equal, 2, any, a != b, a != b) \
    X(less, 2, any, a < b, a < b) \
    X(less_equal, 2, any, a <= b, a <= b) \
    X(greater, 2, any, a > b, a > b) \
    X(greater_equal, 2, any, a >= b, a >= b) \
    X(bit_and, 2, any, a & b, bits(a) & bits(b)) \
    X(bit_or, 2, any, a | b, bits(a) | bits(b)) \
    X(bit_xor, 2, any, a ^ b, bits(a) ^ bits(b)) \
    X(shift_left, 2, any, a << b, std::ldexp(a, static_cast<int>(b))) \
    X(shift_right, 2, any, a >> b, bits(a) >> bits(b)) \
    X(fma, 3, any, fma(a, b, c), std::fma(a, b, c)) \
    X(clamp, 3, any, clamp(a, b, c), a) \
    X(where, 3, any, where(a, b, c), a != 0 ? b : c)

#define PIXFUSE_TESTED_NAME(name, ...) name,
enum class Op : std::uint8_t { PIXFUSE_TESTED_OPERATIONS(PIXFUSE_TESTED_NAME) };

enum class Stat : std::uint8_t {
    sum, abs_sum, sqr_sum, count_nonzero, mean, std, min, max,
    first_min, min_x, min_y, first_max, max_x, max_y,
};
// clang-format on

struct OpInfo {
    std::string_view name;
    int operands;
    Works works;
};

#define PIXFUSE_TESTED_INFO(name, operands, works, ...) OpInfo{#name, operands, Works::works},
inline constexpr std::array all_ops{PIXFUSE_TESTED_OPERATIONS(PIXFUSE_TESTED_INFO)};

constexpr const OpInfo& info(Op op) { return all_ops.at(static_cast<std::size_t>(op)); }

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
