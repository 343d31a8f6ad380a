// pixfuse.Expr, and the operations on each sample.

#include <nanobind/stl/string.h>

#include "binding/operation.hpp"
#include "module.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

using Unary = Expr (*)(const Operand&);
using Binary = Expr (*)(const Operand&, const Operand&);
using Ternary = Expr (*)(const Operand&, const Operand&, const Operand&);
using Self = nb::pointer_and_handle<Expression>;
using Other = Parameter<Operand>::Given;
using Lazy = Annotated<"Expr">;

template <class... Handles>
Lazy apply(const Operation& operation, nb::handle layout, const Handles&... operands) {
    const nb::handle arguments[] = {operands..., Py_None, layout};
    return {operation(arguments, Py_None, Py_None)};
}

void bind_operator(nb::class_<Expression>& type, const char* symbol, const char* method, Unary function) {
    const Operation* operation = &make_operation(symbol, Yields::same, function, {"the operand"});
    type.def(method, [operation](Self self) { return apply(*operation, Py_None, self.h); });
}

void bind_operator(nb::class_<Expression>& type, const char* symbol, const char* method, const char* reflected,
                   Binary function) {
    const Operation* operation =
        &make_operation(symbol, Yields::same, function, {"the left operand", "the right operand"});
    type.def(method,
             [operation](Self self, const Other& other) { return apply(*operation, Py_None, self.h, other.object); });
    if (reflected != nullptr) {
        type.def(reflected, [operation](Self self, const Other& other) {
            return apply(*operation, Py_None, other.object, self.h);
        });
    }
}

void bind_operators(nb::class_<Expression>& type) {
    bind_operator(type, "-", "__neg__", [](auto& x) { return -x; });
    bind_operator(type, "~", "__invert__", [](auto& x) { return ~x; });
    bind_operator(type, "abs", "__abs__", [](auto& x) { return abs(x); });
    bind_operator(type, "+", "__add__", "__radd__", [](auto& a, auto& b) { return a + b; });
    bind_operator(type, "-", "__sub__", "__rsub__", [](auto& a, auto& b) { return a - b; });
    bind_operator(type, "*", "__mul__", "__rmul__", [](auto& a, auto& b) { return a * b; });
    bind_operator(type, "/", "__truediv__", "__rtruediv__", [](auto& a, auto& b) { return a / b; });
    bind_operator(type, "//", "__floordiv__", "__rfloordiv__", [](auto& a, auto& b) { return floor_divide(a, b); });
    bind_operator(type, "%", "__mod__", "__rmod__", [](auto& a, auto& b) { return a % b; });
    bind_operator(type, "**", "__pow__", "__rpow__", [](auto& a, auto& b) { return pow(a, b); });
    bind_operator(type, "&", "__and__", "__rand__", [](auto& a, auto& b) { return a & b; });
    bind_operator(type, "|", "__or__", "__ror__", [](auto& a, auto& b) { return a | b; });
    bind_operator(type, "^", "__xor__", "__rxor__", [](auto& a, auto& b) { return a ^ b; });
    bind_operator(type, "<<", "__lshift__", nullptr, [](auto& a, auto& b) { return a << b; });
    bind_operator(type, ">>", "__rshift__", nullptr, [](auto& a, auto& b) { return a >> b; });
    bind_operator(type, "==", "__eq__", nullptr, [](auto& a, auto& b) { return a == b; });
    bind_operator(type, "!=", "__ne__", nullptr, [](auto& a, auto& b) { return a != b; });
    bind_operator(type, "<", "__lt__", nullptr, [](auto& a, auto& b) { return a < b; });
    bind_operator(type, "<=", "__le__", nullptr, [](auto& a, auto& b) { return a <= b; });
    bind_operator(type, ">", "__gt__", nullptr, [](auto& a, auto& b) { return a > b; });
    bind_operator(type, ">=", "__ge__", nullptr, [](auto& a, auto& b) { return a >= b; });
    // Makes NumPy and CuPy leave `array + expression` to the reflected methods.
    type.attr("__array_ufunc__") = nb::none();
}

Array array_of(const Expression& expression) { return shaped(expression.axes, expression.expr.shape()); }

template <Text Annotation, class Read>
void bind_property(nb::class_<Expression>& type, const char* name, Read read, const char* doc) {
    type.def_prop_ro(name, [read](const Expression& self) { return Annotated<Annotation>{nb::cast(read(self))}; }, doc);
}

void bind_class(nb::module_& module) {
    nb::class_<Expression> type(module, "Expr", nb::is_final(), R"(A computation that has not run yet.

`lazy` starts one, operators and pixfuse's functions extend it, and `eval` runs it. It keeps its arrays alive, and
reads them when it is evaluated.)");
    bind_operators(type);
    bind_property<"tuple[int, ...]">(
        type, "shape", [](auto& self) { return array_of(self).shape_tuple(); }, "The shape of the result.");
    bind_property<"int">(type, "ndim", [](auto& self) { return array_of(self).rank; }, "The result's number of axes.");
    bind_property<"typing.Any">(
        type, "dtype", [](auto& self) { return python_dtype(self.expr.dtype()); }, "The result's NumPy dtype.");
    bind_property<"str">(
        type, "device", [](auto& self) { return name_of(self.expr.device().value_or(Device::cpu())); },
        R"("cpu" or "cuda:N".)");
    type.def("__repr__", [](const Expression& self) {
        return fmt::format("<pixfuse.Expr of shape {} and dtype {}>", show(array_of(self).shape_tuple()),
                           python_name(self.expr.dtype()));
    });
    for (const char* method : {"__bool__", "__float__", "__int__", "__array__"}) {
        type.def(
            method, [](const Expression&, const nb::args&, const nb::kwargs&) -> Annotated<"typing.NoReturn"> {
                throw nb::type_error(
                    "an expression has no value yet: choose between values with px.where, or run it with px.eval");
            });
    }
}

void bind_unary(nb::module_& module, const char* name, Unary function, const char* doc) {
    define(module, name, Yields::same, function, doc, "x"_a, nb::kw_only());
}

void bind_binary(nb::module_& module, const char* name, Binary function, const char* doc) {
    define(module, name, Yields::same, function, doc, "a"_a, "b"_a, nb::kw_only());
}

void bind_ternary(nb::module_& module, const char* name, std::array<const char*, 3> names, Ternary function,
                  const char* doc) {
    define(module, name, Yields::same, function, doc, nb::arg(names[0]), nb::arg(names[1]), nb::arg(names[2]),
           nb::kw_only());
}

void bind_pointwise(nb::module_& m) {
    bind_unary(m, "abs", [](auto& x) { return abs(x); }, "The magnitude, exactly: that of an int16 is a uint16.");
    bind_unary(m, "sqr", [](auto& x) { return sqr(x); }, "The square, in a dtype that holds it.");
    bind_unary(m, "sqrt", [](auto& x) { return sqrt(x); }, "The square root, correctly rounded; NaN below 0.");
    bind_unary(m, "exp", [](auto& x) { return exp(x); }, "The exponential.");
    bind_unary(m, "log", [](auto& x) { return log(x); }, "The natural logarithm: -Inf at 0, and NaN below it.");
    bind_unary(m, "sin", [](auto& x) { return sin(x); }, "The sine of radians.");
    bind_unary(m, "cos", [](auto& x) { return cos(x); }, "The cosine of radians.");
    bind_unary(m, "floor", [](auto& x) { return floor(x); }, "Round down. Integers stay as they are.");
    bind_unary(m, "ceil", [](auto& x) { return ceil(x); }, "Round up. Integers stay as they are.");
    bind_unary(m, "round", [](auto& x) { return round(x); }, "Round to the nearest whole number, and halves to even.");
    bind_unary(m, "sign", [](auto& x) { return sign(x); }, "-1, 0 or 1, and NaN for NaN.");
    bind_unary(m, "isnan", [](auto& x) { return isnan(x); }, "True for NaN.");
    bind_unary(m, "isfinite", [](auto& x) { return isfinite(x); }, "False for NaN and the infinities.");
    bind_binary(m, "add", [](auto& a, auto& b) { return a + b; }, "`a + b`, which never wraps.");
    bind_binary(m, "subtract", [](auto& a, auto& b) { return a - b; }, "`a - b`, which never wraps.");
    bind_binary(m, "multiply", [](auto& a, auto& b) { return a * b; }, "`a * b`, which never wraps.");
    bind_binary(m, "divide", [](auto& a, auto& b) { return a / b; }, "`a / b`, as a float.");
    bind_binary(
        m, "floor_divide", [](auto& a, auto& b) { return floor_divide(a, b); },
        "`a // b`, as in NumPy. Of integers, `a // 0` is 0.");
    bind_binary(
        m, "remainder", [](auto& a, auto& b) { return a % b; },
        "`a % b`, which has the sign of `b`. Of integers, `a % 0` is 0.");
    bind_binary(
        m, "atan2", [](auto& a, auto& b) { return atan2(a, b); }, "The angle of the point (`b`, `a`), from -pi to pi.");
    bind_binary(
        m, "hypot", [](auto& a, auto& b) { return hypot(a, b); },
        "`sqrt(a * a + b * b)`, whose squares do not overflow.");
    bind_binary(m, "pow", [](auto& a, auto& b) { return pow(a, b); }, "`a ** b`; exact for small whole exponents.");
    bind_binary(m, "absdiff", [](auto& a, auto& b) { return absdiff(a, b); }, "`abs(a - b)`, which never wraps.");
    bind_binary(m, "minimum", [](auto& a, auto& b) { return minimum(a, b); }, "The smaller; NaN if either is.");
    bind_binary(m, "maximum", [](auto& a, auto& b) { return maximum(a, b); }, "The larger; NaN if either is.");
    bind_ternary(
        m, "fma", {"a", "b", "c"}, [](auto& a, auto& b, auto& c) { return fma(a, b, c); },
        "`a * b + c`, rounded once.");
    bind_ternary(
        m, "clamp", {"x", "low", "high"}, [](auto& x, auto& low, auto& high) { return clamp(x, low, high); },
        "`minimum(maximum(x, low), high)`.");
    bind_ternary(
        m, "where", {"condition", "a", "b"}, [](auto& condition, auto& a, auto& b) { return where(condition, a, b); },
        "`a` where the condition is not zero, and `b` elsewhere. The other operand has no effect, even as NaN.");
    define(
        m, "cast", Yields::same, +[](const Operand& x, DType dtype) { return cast(x, dtype); },
        "Convert to `dtype`. To an integer it rounds half to even and saturates, and NaN gives 0.", "x"_a, "dtype"_a,
        nb::kw_only());
}

}  // namespace

void bind_expressions(nb::module_& module) {
    bind_class(module);
    bind_pointwise(module);
    Operation* lazy = &make_operation("lazy", Yields::same, +[](const Operand& x) -> Expr { return x; }, {"x"});
    lazy->always_lazy = true;
    module.def(
        "lazy", [lazy](const Other& x, const LayoutName& layout) { return apply(*lazy, layout.object, x.object); },
        "x"_a, nb::kw_only(), "layout"_a = nb::none(),
        "An expression that reads the array `x`. Functions given an expression return one, and `eval` runs them.");
}

}  // namespace pixfuse::python
