#pragma once

// From Python's operands to the engine's expressions, and back.

#include <optional>

#include "arrays/borrowed_array.hpp"
#include "pixfuse/expr.hpp"

namespace pixfuse::python {

/// `pixfuse.Expr`: an expression, the axes that it has as an array, and the arrays that it borrows.
struct Expression {
    BorrowedArrays borrowed_arrays;
    Expr expr;
    Axes axes;
};

/// The expression that `object` is, or null.
const Expression* as_expression(nb::handle object);

/// Python's or NumPy's bool, integer or float.
std::optional<Expr> as_number(nb::handle object);

[[noreturn]] void refuse_as_no_image(Argument argument);

/// How the axes of an operation's results follow from its operands'.
enum class Yields : std::uint8_t {
    same,         ///< Those of the operands together.
    one_channel,  ///< An (H, W, C) image becomes (H, W); other layouts keep a channel axis of 1.
    channels,     ///< Always a channel axis.
    statistic,    ///< The batch and channel axes.
    pooled,       ///< The batch axis.
    histogram,    ///< The batch and channel axes, then the bins.
    nchw,         ///< All four, whatever the operands have.
    nhwc,
    boxes,  ///< K x 1 x 4, without the width if the operand was (K, 4).
};

/// Reads the operands of one call, and gathers what its results need to know of them.
class Call {
public:
    Call(const char* name, nb::handle layout, Yields kind = Yields::same)
        : operation(name), yields(kind), layout_(read_layout(layout, name)) {}

    /// With no `layout=`, arrays are read like the first expression among the arguments.
    void inherit_layout(nb::handle argument);

    /// An expression, an array or a number.
    Expr operand(nb::handle object, const char* name);

    /// An operand with a height and a width.
    Expr image(nb::handle object, const char* name);

    /// Like `image`, but it adds no channel axis to the results, and may be (N, H, W) for a batch.
    Expr mask(nb::handle object, const char* name);

    /// A table of parameters, such as boxes. It does not affect the results' axes or device, and (K,) is read as K x 1.
    Expr lookup(nb::handle object, const char* name);

    /// A `pixfuse.Expr` of a result.
    [[nodiscard]] nb::object wrap(Expr result) const;

    /// Whether an operand was an expression, so that the results are too.
    [[nodiscard]] bool lazy() const { return lazy_; }

    /// Whether an operand had a height and a width.
    [[nodiscard]] bool has_pixels() const { return axes_.kind >= Axes::Kind::histogram; }

    const char* operation;
    Yields yields;
    /// How many boxes the statistic is taken in, if any.
    std::optional<std::int64_t> regions;
    bool regions_name_images = false;

private:
    struct Read {
        Expr expr;
        Axes axes;
    };

    Read read(nb::handle object, const char* name, bool is_mask);
    void combine(Axes axes);

    Layout layout_;
    Axes axes_;
    BorrowedArrays borrowed_arrays_;
    Shape image_shape_;
    bool image_has_channels_ = false;
    bool lazy_ = false;
    /// Whether an operand had images or a batch, and no regions.
    bool plain_batch_ = false;
};

}  // namespace pixfuse::python
