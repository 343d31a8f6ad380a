// Floating-point expansions (Shewchuk, 1997): the error of an f64 sum or product is itself an f64, so it can be kept.

#include "pixfuse/exact_sum.hpp"

#include <array>
#include <cmath>

namespace pixfuse {
namespace {

/// The rounded sum, and what the rounding lost.
std::array<double, 2> sum_and_error(double a, double b) {
    const double sum = a + b;
    return {sum, std::abs(a) < std::abs(b) ? a - (sum - b) : b - (sum - a)};
}

}  // namespace

ExactSum ExactSum::of_integer(Int128 value) {
    constexpr Int128 base = Int128{1} << 48;
    ExactSum sum;
    for (double weight = 1; value != 0; value /= base, weight *= static_cast<double>(base)) {
        sum.add(static_cast<double>(value % base) * weight);
    }
    return sum;
}

void ExactSum::add(double value) {
    std::size_t kept = 0;
    for (const double part : parts_) {
        const auto [sum, error] = sum_and_error(value, part);
        value = sum;
        if (error != 0) {
            parts_[kept++] = error;
        }
    }
    parts_.resize(kept);
    if (!std::isfinite(value)) {
        not_finite_ += value;
        parts_.clear();
    } else if (value != 0) {
        parts_.push_back(value);
    }
}

ExactSum& ExactSum::operator+=(const ExactSum& other) {
    // A copy, since `other` may be this sum.
    for (const double part : std::vector(other.parts_)) {
        add(part);
    }
    not_finite_ += other.not_finite_;
    return *this;
}

ExactSum ExactSum::operator*(const ExactSum& other) const {
    if (not_finite_ != 0 || other.not_finite_ != 0) {
        return ExactSum(value() * other.value());
    }
    ExactSum product;
    for (const double a : parts_) {
        for (const double b : other.parts_) {
            product.add(a * b);
            product.add(std::isfinite(a * b) ? std::fma(a, b, -(a * b)) : 0);
        }
    }
    return product;
}

double ExactSum::value() const {
    if (not_finite_ != 0) {
        return not_finite_;
    }
    double total = 0;
    for (auto part = parts_.rbegin(); part != parts_.rend(); ++part) {
        const auto [sum, error] = sum_and_error(total, *part);
        total = sum;
        if (error != 0) {
            // An apparent tie is broken by the smaller parts, if they have the same sign as the error.
            const bool leans = part + 1 != parts_.rend() && (part[1] < 0) == (error < 0);
            const double beyond = total + 2 * error;
            return leans && beyond - total == 2 * error ? beyond : total;
        }
    }
    return total;
}

Int128 ExactSum::integer() const {
    Int128 total = 0;
    for (const double part : parts_) {
        total += static_cast<Int128>(part);
    }
    return total;
}

std::vector<double> ExactSum::terms() const {
    std::vector<double> terms{value()};
    for (ExactSum rest = *this; std::isfinite(terms.back());) {
        rest.add(-terms.back());
        if (rest.parts_.empty()) {
            break;
        }
        terms.push_back(rest.value());
    }
    return terms;
}

}  // namespace pixfuse
