#pragma once

// The little of <algorithm> and <cmath> that shared code needs. NVRTC has neither header.

namespace pixfuse::ir {

template <class T>
constexpr T smaller(T a, T b) {
    return b < a ? b : a;
}

template <class T>
constexpr T larger(T a, T b) {
    return a < b ? b : a;
}

/// Truncates. It gives 0 for a divisor of 0, and wraps for the one quotient that does not fit.
constexpr long long quotient(long long a, long long b) {
    return b == 0 ? 0 : b == -1 ? static_cast<long long>(-static_cast<unsigned long long>(a)) : a / b;
}

inline double magnitude(double x) { return larger(x, -x); }

/// For magnitudes under 2^51.
inline double nearest_even(double x) { return (x + 0x1.8p52) - 0x1.8p52; }
inline double round_down(double x) { return nearest_even(x) - (nearest_even(x) > x ? 1 : 0); }

}  // namespace pixfuse::ir
