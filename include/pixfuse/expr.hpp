#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "pixfuse/image.hpp"

namespace pixfuse {

inline constexpr int max_expression_nodes = 1024;

namespace graph {
struct Node;
}

/// A computation that has not run yet. It is immutable and cheap to copy. It keeps its `Image`s alive, borrows its
/// views, and reads both when it is evaluated. Sizes, dtypes and devices are checked as it is built.
class Expr {
public:
    /// No expression: as a mask, it selects everything.
    Expr() = default;

    Expr(const Image& image);
    Expr(const Statistic& statistic);
    Expr(const AnyView& view) : Expr(view, nullptr) {}
    template <class T, int C>
    Expr(const View<T, C>& view) : Expr(view.any()) {}

    /// A view whose memory `owner` keeps alive.
    Expr(const AnyView& view, std::shared_ptr<const void> owner);

    /// A number. Its value is an argument of the compiled kernel, so changing it compiles nothing, except that an
    /// integer's sign and bit length decide the types around it.
    template <class T>
        requires std::is_arithmetic_v<T>
    Expr(T number) : Expr(from_number(number)) {}

    Expr(const Expr& other) noexcept;
    Expr(Expr&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
    Expr& operator=(Expr other) noexcept {
        std::swap(node_, other.node_);
        return *this;
    }
    ~Expr() {
        if (node_ != nullptr) {
            release(node_);
        }
    }

    [[nodiscard]] bool has_value() const { return node_ != nullptr; }

    /// A statistic or a number has a height and a width of 1.
    [[nodiscard]] Shape shape() const;
    [[nodiscard]] DType dtype() const;

    /// Where its operands are; nothing for a number.
    [[nodiscard]] std::optional<Device> device() const;

    /// Whether it is one value for each image and channel, which combines with pixels of any size.
    [[nodiscard]] bool is_statistic() const;

    // For pixfuse's own use. `adopt` takes over one reference to `node`.
    [[nodiscard]] const graph::Node* node() const { return node_; }
    static Expr adopt(const graph::Node* node) {
        Expr expr;
        expr.node_ = node;
        return expr;
    }

private:
    template <class T>
    static Expr from_number(T number) {
        if constexpr (std::is_same_v<T, bool>) {
            return boolean(number);
        } else if constexpr (std::is_floating_point_v<T>) {
            return real(static_cast<double>(number));
        } else if constexpr (std::is_unsigned_v<T> && sizeof(T) == 8) {
            return number >> 63 != 0 ? real(static_cast<double>(number)) : integer(static_cast<std::int64_t>(number));
        } else {
            return integer(number);
        }
    }
    static Expr boolean(bool number);
    static Expr integer(std::int64_t number);
    static Expr real(double number);
    static void release(const graph::Node* node) noexcept;

    const graph::Node* node_ = nullptr;
};

/// An expression that is known to be a statistic, so that `eval` returns a `Statistic` for it.
class StatExpr : public Expr {
public:
    StatExpr() = default;
    explicit StatExpr(Expr expr) : Expr(std::move(expr)) {}
};

/// Expressions, images, views, statistics or numbers; not numbers alone.
template <class... T>
concept Operands = (std::convertible_to<const T&, Expr> && ...) && !(std::is_arithmetic_v<T> && ...);

/// Arithmetic on statistics and numbers alone is a statistic.
template <class... T>
using ExprFor =
    std::conditional_t<((std::is_arithmetic_v<T> || std::same_as<T, StatExpr> || std::same_as<T, Statistic>) && ...),
                       StatExpr, Expr>;

}  // namespace pixfuse
