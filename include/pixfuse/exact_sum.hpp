#pragma once

#include <vector>

namespace pixfuse {

__extension__ using Int128 = __int128;

/// A sum that never rounds, so that the order of its terms has no effect. NaN and the infinities propagate, and a sum
/// that passes the range of f64 is not finite.
class ExactSum {
public:
    ExactSum() = default;
    explicit ExactSum(double value) { add(value); }
    static ExactSum of_integer(Int128 value);

    ExactSum& operator+=(const ExactSum& other);
    ExactSum operator*(const ExactSum& other) const;

    /// The nearest f64.
    [[nodiscard]] double value() const;

    /// The sum itself, if its terms are whole and it is below 2^127 in magnitude.
    [[nodiscard]] Int128 integer() const;

    /// `value()`, then the nearest f64 to what that leaves, and so on. Equal sums give equal lists.
    [[nodiscard]] std::vector<double> terms() const;

private:
    void add(double value);

    std::vector<double> parts_;  ///< In rising magnitude, with no bit position in common.
    double not_finite_ = 0;
};

}  // namespace pixfuse
