#pragma once

// Operations on each sample. Operands have one height and width; a batch or channel count of 1, a statistic and a
// number all repeat. Integer results never wrap: each takes the narrowest dtype that holds every value it can have,
// and f64 past s64. Float results are f32, or f64 if an image operand is f64 or can pass 24 bits.

#include "pixfuse/expr.hpp"

namespace pixfuse {

namespace detail {
Expr add(const Expr& a, const Expr& b);
Expr subtract(const Expr& a, const Expr& b);
Expr multiply(const Expr& a, const Expr& b);
Expr divide(const Expr& a, const Expr& b);
Expr floor_divide(const Expr& a, const Expr& b);
Expr remainder(const Expr& a, const Expr& b);
Expr negate(const Expr& x);
Expr equal(const Expr& a, const Expr& b);
Expr not_equal(const Expr& a, const Expr& b);
Expr less(const Expr& a, const Expr& b);
Expr less_equal(const Expr& a, const Expr& b);
Expr greater(const Expr& a, const Expr& b);
Expr greater_equal(const Expr& a, const Expr& b);
Expr bit_and(const Expr& a, const Expr& b);
Expr bit_or(const Expr& a, const Expr& b);
Expr bit_xor(const Expr& a, const Expr& b);
Expr bit_not(const Expr& x);
Expr shift_left(const Expr& a, const Expr& b);
Expr shift_right(const Expr& a, const Expr& b);
Expr abs(const Expr& x);
Expr sqr(const Expr& x);
/// The C function of that name, in floats.
Expr math(std::string_view name, const Expr& a, const Expr& b = {});
Expr pow(const Expr& a, const Expr& b);
Expr absdiff(const Expr& a, const Expr& b);
Expr minimum(const Expr& a, const Expr& b);
Expr maximum(const Expr& a, const Expr& b);
Expr hypot(const Expr& a, const Expr& b);
Expr floor(const Expr& x);
Expr ceil(const Expr& x);
Expr round(const Expr& x);
Expr sign(const Expr& x);
Expr isnan(const Expr& x);
Expr isfinite(const Expr& x);
Expr fma(const Expr& a, const Expr& b, const Expr& c);
Expr clamp(const Expr& x, const Expr& low, const Expr& high);
Expr where(const Expr& condition, const Expr& a, const Expr& b);
Expr cast(const Expr& x, DType dtype);
}  // namespace detail

/// Exact on integers, as `-` and `*` are: the sum of two u8 is a u16, and their difference an s16.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator+(const A& a, const B& b) {
    return ExprFor<A, B>(detail::add(a, b));
}

template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator-(const A& a, const B& b) {
    return ExprFor<A, B>(detail::subtract(a, b));
}

template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator*(const A& a, const B& b) {
    return ExprFor<A, B>(detail::multiply(a, b));
}

/// True division: the result is a float.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator/(const A& a, const B& b) {
    return ExprFor<A, B>(detail::divide(a, b));
}

/// Python's `//`: the quotient, rounded down. It is exact on integers, where a divisor of 0 gives 0, as in NumPy.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> floor_divide(const A& a, const B& b) {
    return ExprFor<A, B>(detail::floor_divide(a, b));
}

/// What `floor_divide` leaves, which has the sign of `b`, as in Python and not as in C++. Of integers, `a % 0` is 0.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator%(const A& a, const B& b) {
    return ExprFor<A, B>(detail::remainder(a, b));
}

template <class A>
    requires Operands<A>
ExprFor<A> operator-(const A& x) {
    return ExprFor<A>(detail::negate(x));
}

/// Comparisons give bool. With a NaN, only `!=` is true.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator==(const A& a, const B& b) {
    return ExprFor<A, B>(detail::equal(a, b));
}

template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator!=(const A& a, const B& b) {
    return ExprFor<A, B>(detail::not_equal(a, b));
}

template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator<(const A& a, const B& b) {
    return ExprFor<A, B>(detail::less(a, b));
}

template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator<=(const A& a, const B& b) {
    return ExprFor<A, B>(detail::less_equal(a, b));
}

template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator>(const A& a, const B& b) {
    return ExprFor<A, B>(detail::greater(a, b));
}

template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator>=(const A& a, const B& b) {
    return ExprFor<A, B>(detail::greater_equal(a, b));
}

/// Bit operations refuse floats. On two bools they give bool.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator&(const A& a, const B& b) {
    return ExprFor<A, B>(detail::bit_and(a, b));
}

template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator|(const A& a, const B& b) {
    return ExprFor<A, B>(detail::bit_or(a, b));
}

template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator^(const A& a, const B& b) {
    return ExprFor<A, B>(detail::bit_xor(a, b));
}

/// Needs a width that the caller chose: a bool, an image or a cast.
template <class A>
    requires Operands<A>
ExprFor<A> operator~(const A& x) {
    return ExprFor<A>(detail::bit_not(x));
}

/// The count is a number from 0 to 62. Shifting right rounds down.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator<<(const A& a, const B& b) {
    return ExprFor<A, B>(detail::shift_left(a, b));
}

template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> operator>>(const A& a, const B& b) {
    return ExprFor<A, B>(detail::shift_right(a, b));
}

/// Exact: the magnitude of an s16 is a u16.
template <class A>
    requires Operands<A>
ExprFor<A> abs(const A& x) {
    return ExprFor<A>(detail::abs(x));
}

/// `x * x`, in a dtype that holds it.
template <class A>
    requires Operands<A>
ExprFor<A> sqr(const A& x) {
    return ExprFor<A>(detail::sqr(x));
}

/// Correctly rounded; NaN below 0.
template <class A>
    requires Operands<A>
ExprFor<A> sqrt(const A& x) {
    return ExprFor<A>(detail::math("sqrt", x));
}

/// Like `log` and `pow`, within 2 ulp, and with C's special values.
template <class A>
    requires Operands<A>
ExprFor<A> exp(const A& x) {
    return ExprFor<A>(detail::math("exp", x));
}

/// The natural logarithm: -Inf at 0 and NaN below it.
template <class A>
    requires Operands<A>
ExprFor<A> log(const A& x) {
    return ExprFor<A>(detail::math("log", x));
}

/// C's `pow`. A small whole number as the exponent multiplies, so an integer to such a power is exact.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> pow(const A& a, const B& b) {
    return ExprFor<A, B>(detail::pow(a, b));
}

/// `sin` and `cos` take radians, and are within 2 ulp.
template <class A>
    requires Operands<A>
ExprFor<A> sin(const A& x) {
    return ExprFor<A>(detail::math("sin", x));
}

template <class A>
    requires Operands<A>
ExprFor<A> cos(const A& x) {
    return ExprFor<A>(detail::math("cos", x));
}

/// The angle of the point (`b`, `a`), from -pi to pi, within 3 ulp and with C's special values.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> atan2(const A& a, const B& b) {
    return ExprFor<A, B>(detail::math("atan2", a, b));
}

/// `sqrt(a * a + b * b)`, within 2 ulp. The squares neither overflow nor vanish.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> hypot(const A& a, const B& b) {
    return ExprFor<A, B>(detail::hypot(a, b));
}

/// `floor`, `ceil` and `round` give floats of floats, and leave integers as they are. Halves round to even.
template <class A>
    requires Operands<A>
ExprFor<A> floor(const A& x) {
    return ExprFor<A>(detail::floor(x));
}

template <class A>
    requires Operands<A>
ExprFor<A> ceil(const A& x) {
    return ExprFor<A>(detail::ceil(x));
}

template <class A>
    requires Operands<A>
ExprFor<A> round(const A& x) {
    return ExprFor<A>(detail::round(x));
}

/// -1, 0 or 1, and NaN for NaN.
template <class A>
    requires Operands<A>
ExprFor<A> sign(const A& x) {
    return ExprFor<A>(detail::sign(x));
}

/// `abs(a - b)`, which never wraps: of two u8 it is a u8.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> absdiff(const A& a, const B& b) {
    return ExprFor<A, B>(detail::absdiff(a, b));
}

/// `minimum` and `maximum` are NaN if either operand is.
template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> minimum(const A& a, const B& b) {
    return ExprFor<A, B>(detail::minimum(a, b));
}

template <class A, class B>
    requires Operands<A, B>
ExprFor<A, B> maximum(const A& a, const B& b) {
    return ExprFor<A, B>(detail::maximum(a, b));
}

template <class A>
    requires Operands<A>
ExprFor<A> isnan(const A& x) {
    return ExprFor<A>(detail::isnan(x));
}

/// False for NaN and the infinities.
template <class A>
    requires Operands<A>
ExprFor<A> isfinite(const A& x) {
    return ExprFor<A>(detail::isfinite(x));
}

/// `a * b + c`, rounded once.
template <class A, class B, class C>
    requires Operands<A, B, C>
ExprFor<A, B, C> fma(const A& a, const B& b, const C& c) {
    return ExprFor<A, B, C>(detail::fma(a, b, c));
}

/// `minimum(maximum(x, low), high)`, so NaN stays NaN, and `high` wins if it is below `low`.
template <class A, class B, class C>
    requires Operands<A, B, C>
ExprFor<A, B, C> clamp(const A& x, const B& low, const C& high) {
    return ExprFor<A, B, C>(detail::clamp(x, low, high));
}

/// `a` where the condition is not zero, and `b` elsewhere. The other operand has no effect, even as NaN.
template <class A, class B, class C>
    requires Operands<A, B, C>
ExprFor<A, B, C> where(const A& condition, const B& a, const C& b) {
    return ExprFor<A, B, C>(detail::where(condition, a, b));
}

/// To an integer it rounds half to even and saturates, and NaN gives 0. To bool it is `x != 0`.
/// A store into an image of another dtype does the same.
template <class A>
    requires Operands<A>
ExprFor<A> cast(const A& x, DType dtype) {
    return ExprFor<A>(detail::cast(x, dtype));
}

}  // namespace pixfuse
