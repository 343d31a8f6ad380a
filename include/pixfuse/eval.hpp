#pragma once

// Running expressions. All that one call is given runs in as few passes as it can. Pointwise work and statistics over
// images of one size are one pass, for up to about 32 images, and so is one window or resize with them. A statistic
// that feeds pixels adds a pass. A second window or resize, or a histogram or integral of one, also needs a temporary
// as large as that result; `explain` shows the passes. The first call with a new structure plans and compiles it;
// sizes, pointers and the values of numbers are arguments.

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "pixfuse/expr.hpp"

namespace pixfuse {

/// The caller's scratch memory, on the stream's device and aligned to 16 bytes. Calls on one stream may share it.
struct Workspace {
    void* data = nullptr;
    std::size_t bytes = 0;
};

/// Evaluates a list that is known only at run time. A statistic comes back as an image of one pixel.
std::vector<Image> eval_all(const Stream& stream, std::span<const Expr> exprs);

/// Evaluates each expression into the output at its index, which has the expression's shape and any dtype and layout.
/// An output may overlap the inputs, but not itself. Where outputs overlap each other, the later one wins.
void eval_all_into(const Stream& stream, std::span<const Pixels> outputs, std::span<const Expr> exprs);

/// The same with the caller's scratch, so that it allocates nothing. One that is too small is refused.
void eval_all_into(const Stream& stream, std::span<const Pixels> outputs, std::span<const Expr> exprs,
                   Workspace workspace);

/// The scratch for outputs of any layout. It allocates and runs nothing. A histogram or an integral stored as another
/// dtype needs its own size on top. So may an output that overlaps an input, unless it is that input of pointwise work.
std::size_t workspace_bytes_all(const Stream& stream, std::span<const Expr> exprs);

/// Plans and compiles now, for interleaved outputs of the expressions' own dtypes.
void compile_all(const Stream& stream, std::span<const Expr> exprs);

/// The stages, the bytes that each moves, and its program or generated source.
std::string explain_all(const Stream& stream, std::span<const Expr> exprs);

namespace detail {

/// Calls `f` on each expression of `x` in order, and returns the results in the shape of `x`.
template <class T, class F>
auto map_exprs(const T& x, F&& f) {
    if constexpr (std::is_same_v<T, StatExpr>) {
        return f(x);
    } else if constexpr (std::is_convertible_v<const T&, Expr>) {
        return f(static_cast<const Expr&>(x));
    } else if constexpr (requires { std::tuple_size<T>::value; }) {
        return std::apply(
            [&](const auto&... parts) { return std::tuple<decltype(map_exprs(parts, f))...>{map_exprs(parts, f)...}; },
            x);
    } else {
        return x.map(f);
    }
}

/// The expressions of several results, in order. Groups hold nothing else, so their size counts them.
template <class... T>
auto list_exprs(const T&... results) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    std::array<Expr, ((std::is_convertible_v<const T&, Expr> ? 1 : sizeof(T) / sizeof(Expr)) + ...)> exprs;
    std::size_t count = 0;
    (map_exprs(results, [&](const Expr& expr) { return exprs.at(count++) = expr, 0; }), ...);
    return exprs;
}

}  // namespace detail

/// Evaluates expressions, and groups such as `MeanStd`, together. Each gives an `Image`, a `Statistic` or a group of
/// them; several give a tuple.
template <class First, class... Rest>
auto eval(const Stream& stream, const First& first, const Rest&... rest) {
    std::vector<Image> images = eval_all(stream, detail::list_exprs(first, rest...));
    std::size_t next = 0;
    const auto take = [&]<class E>(const E&) {
        return std::conditional_t<std::is_same_v<E, StatExpr>, Statistic, Image>(std::move(images[next++]));
    };
    if constexpr (sizeof...(Rest) == 0) {
        return detail::map_exprs(first, take);
    } else {
        return detail::map_exprs(std::tie(first, rest...), take);
    }
}

/// Evaluates into the caller's memory, casting to its dtype. A number fills it.
inline void eval_into(const Stream& stream, const Pixels& output, const Expr& expr) {
    eval_all_into(stream, {&output, 1}, {&expr, 1});
}

/// Evaluates several results together: `eval_into(stream, {mean, deviation}, mean_std(x))`.
template <class... T>
void eval_into(const Stream& stream, std::initializer_list<Pixels> outputs, const T&... results) {
    eval_all_into(stream, {outputs.begin(), outputs.size()}, detail::list_exprs(results...));
}

/// `explain_all`, for the arguments that `eval` takes.
template <class... T>
std::string explain(const Stream& stream, const T&... results) {
    return explain_all(stream, detail::list_exprs(results...));
}

}  // namespace pixfuse
