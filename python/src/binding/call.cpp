#include "binding/call.hpp"

#include "arrays/owned_array.hpp"

namespace pixfuse::python {
namespace {

using Kind = Axes::Kind;

Expr load(const BorrowedArray& borrowed, Axes axes) {
    const AnyView view = view_of(borrowed.array, axes);
    if (borrowed.owned == nullptr && axes.kind == Kind::image) {
        return view;
    }
    const Image image = borrowed.owned != nullptr ? borrowed.owned->storage.share(view) : Image(view, nullptr);
    return axes.kind == Kind::image ? Expr(image) : Expr(Statistic(image));
}

}  // namespace

const Expression* as_expression(nb::handle object) {
    static const nb::handle type = nb::type<Expression>();
    return object.type().is(type) && nb::inst_ready(object) ? nb::inst_ptr<Expression>(object) : nullptr;
}

std::optional<Expr> as_number(nb::handle object) {
    PyObject* number = object.ptr();
    if (PyBool_Check(number)) {
        return Expr(number == Py_True);
    }
    if (PyLong_Check(number)) {
        int overflow = 0;
        const std::int64_t value = PyLong_AsLongLongAndOverflow(number, &overflow);
        return overflow == 0 ? Expr(value) : Expr(static_cast<double>(nb::float_(object)));
    }
    if (PyFloat_Check(number)) {
        return Expr(PyFloat_AS_DOUBLE(number));
    }
    if (Framework::of(object).protocol == Framework::Protocol::number) {
        const nb::object item = object.attr("item")();
        return as_number(item.type().is(object.type()) ? nb::float_(item) : item);
    }
    return std::nullopt;
}

void refuse_as_no_image(Argument argument) {
    argument.bad_value(
        "has no height and width, but an image is (H, W), (H, W, C) or (N, H, W, C); x[None] is one row");
}

void Call::inherit_layout(nb::handle argument) {
    const Expression* expression = as_expression(argument);
    if (expression != nullptr && layout_.order == AxisOrder::unstated) {
        layout_.order = expression->axes.order;
    }
}

Call::Read Call::read(nb::handle object, const char* name, bool is_mask) {
    if (const Expression* expression = as_expression(object)) {
        lazy_ = true;
        // An expression's own arrays are distinct, so each is compared only with those of earlier operands.
        const auto earlier = std::ssize(borrowed_arrays_);
        for (const auto& borrowed : expression->borrowed_arrays) {
            if (std::count(borrowed_arrays_.begin(), borrowed_arrays_.begin() + earlier, borrowed) == 0) {
                borrowed_arrays_.push_back(borrowed);
            }
        }
        return {expression->expr, expression->axes};
    }
    if (std::optional<Expr> number = as_number(object)) {
        return {std::move(*number), {}};
    }
    const Argument argument{operation, name};
    const BorrowedArray& borrowed = *borrowed_arrays_.emplace_back(std::make_shared<BorrowedArray>(object, argument));
    const Array& array = borrowed.array;
    Layout layout = layout_;
    if (is_mask && axes_.batch && array.rank == 3 && array.shape[1] == image_shape_.height &&
        array.shape[2] == image_shape_.width) {
        layout.order = AxisOrder::no_channels;
    }
    const Axes axes = axes_of(array, layout, argument);
    return {load(borrowed, axes), axes};
}

void Call::combine(Axes axes) {
    if (axes.regions && !axes_.regions) {
        axes_.regions = true;
        axes_.region_count = axes.region_count;
        axes_.image_count = axes.image_count;
    }
    plain_batch_ = plain_batch_ || (!axes.regions && (axes.batch || axes.kind == Kind::image));
    if (axes_.regions && (plain_batch_ || (axes.regions && axes.region_count != axes_.region_count))) {
        Argument{operation, "an operand"}.bad_value(
            "is a statistic of regions, which combines only with numbers and with statistics of as many regions");
    }
    if (axes.kind > axes_.kind || axes_.order == AxisOrder::unstated) {
        axes_.order = axes.order == AxisOrder::unstated ? axes_.order : axes.order;
    }
    image_has_channels_ = image_has_channels_ || (axes.kind >= Kind::histogram && axes.channels);
    axes_.kind = std::max(axes_.kind, axes.kind);
    axes_.batch = axes_.batch || axes.batch;
    axes_.channels = axes_.channels || axes.channels;
}

Expr Call::operand(nb::handle object, const char* name) {
    Read operand = read(object, name, false);
    combine(operand.axes);
    return std::move(operand.expr);
}

Expr Call::image(nb::handle object, const char* name) {
    Read operand = read(object, name, false);
    if (operand.axes.kind < Kind::histogram) {
        refuse_as_no_image({operation, name});
    }
    combine(operand.axes);
    image_shape_ = operand.expr.shape();
    return std::move(operand.expr);
}

Expr Call::mask(nb::handle object, const char* name) {
    if (object.is_none()) {
        return {};
    }
    Read operand = read(object, name, true);
    axes_.batch = axes_.batch || operand.axes.batch;
    return std::move(operand.expr);
}

Expr Call::lookup(nb::handle object, const char* name) {
    const Argument argument{operation, name};
    if (const Expression* expression = as_expression(object)) {
        if (expression->axes.kind != Kind::image) {
            argument.bad_value("needs two dimensions as an expression; x[None] is one row");
        }
        for (const auto& borrowed : expression->borrowed_arrays) {
            borrowed->may_be_on_host = true;
        }
        return read(object, name, false).expr;
    }
    BorrowedArray& borrowed = *borrowed_arrays_.emplace_back(std::make_shared<BorrowedArray>(object, argument));
    borrowed.may_be_on_host = true;
    if (borrowed.array.rank != 1 && borrowed.array.rank != 2) {
        argument.bad_value("has shape {}, but needs one row for each box", show(borrowed.array.shape_tuple()));
    }
    return load(borrowed, {.kind = Kind::image, .one_column = borrowed.array.rank == 1});
}

nb::object Call::wrap(Expr result) const {
    const Shape shape = result.shape();
    // NumPy would line such a vector up with the width, and pixfuse with the channels: neither may be assumed.
    if (yields != Yields::channels && has_pixels() && axes_.channels && !image_has_channels_) {
        Argument{operation, "an operand"}.bad_value(
            "is a vector of channel values, but the image has no channel axis; rows and columns do not broadcast");
    }
    Axes axes = axes_;
    switch (yields) {
        case Yields::same:
            break;
        case Yields::one_channel:
            axes.channels =
                axes.channels && axes.kind == Kind::image && (axes.batch || axes.order == AxisOrder::channels_first);
            break;
        case Yields::channels:
            axes.channels = true;
            break;
        case Yields::pooled:
            axes.channels = false;
            [[fallthrough]];
        case Yields::statistic:
            axes.kind = Kind::statistic;
            break;
        case Yields::histogram:
            axes.kind = Kind::histogram;
            break;
        case Yields::nchw:
        case Yields::nhwc:
            axes = {Kind::image, yields == Yields::nchw ? AxisOrder::channels_first : AxisOrder::channels_last, true,
                    true};
            break;
        case Yields::boxes:
            axes = {Kind::image, AxisOrder::channels_last, false, true, !axes.channels};
            break;
    }
    if (regions) {
        axes.regions = true;
        axes.region_count = static_cast<std::int32_t>(*regions);
        axes.batch = axes.batch && !regions_name_images;
        axes.image_count = static_cast<std::int32_t>(*regions == 0 ? image_shape_.batch : shape.batch / *regions);
    }
    axes.batch = axes.batch || (axes.regions ? axes.image_count > 1 && !regions_name_images : shape.batch != 1);
    axes.channels = axes.channels || shape.channels != 1;
    if (shape.height != 1) {
        axes.kind = Kind::image;
    }
    return nb::cast(Expression{borrowed_arrays_, std::move(result), axes});
}

}  // namespace pixfuse::python
