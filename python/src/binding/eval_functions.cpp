// pixfuse.eval, and the functions that ask about an evaluation without running it.

#include <nanobind/stl/string.h>

#include "binding/evaluate.hpp"
#include "binding/operation.hpp"
#include "binding/work.hpp"
#include "fused_call.hpp"
#include "gil.hpp"
#include "module.hpp"
#include "pixfuse/eval.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

/// Gives an image the axes that `layout` names.
void rearrange(Expression& result, nb::handle layout, const char* operation) {
    const Layout wanted = read_layout(layout, operation);
    Axes& axes = result.axes;
    axes.order = wanted.order;
    if (axes.kind != Axes::Kind::image) {
        return;
    }
    const bool stack = wanted.order == AxisOrder::no_channels;
    const Shape shape = result.expr.shape();
    axes.batch = stack || wanted.rank == 4;
    axes.channels = !stack && wanted.rank > 2;
    if ((!axes.batch && shape.batch != 1) || (!axes.channels && shape.channels != 1)) {
        Argument{operation, "layout"}.bad_value("{} has too few axes for {} images of {} channels", show(layout),
                                                shape.batch, shape.channels);
    }
}

/// A tree of expressions for the arguments of `eval`, `explain` and the like, in `layout` and `dtype` if they are
/// given.
nb::object expressions_of(const char* operation, const nb::args& results, nb::handle layout, nb::handle dtype) {
    if (FusedCall::is_active()) {
        Argument{operation, "an expression"}.bad_type("cannot be run inside a fused function; return it instead");
    }
    if (results.empty()) {
        Argument{operation, "the arguments"}.bad_type("must include an expression");
    }
    return map_leaves(results.size() == 1 ? nb::handle(results[0]) : nb::handle(results), [&](nb::handle leaf) {
        if (as_expression(leaf) != nullptr && layout.is_none() && dtype.is_none()) {
            return nb::borrow(leaf);
        }
        Call call(operation, layout);
        const auto type = Parameter<std::optional<DType>>::read(call, dtype, "dtype");
        nb::object result = detail::wrap(call, call.operand(leaf, "a result"), type);
        if (!layout.is_none()) {
            rearrange(*nb::inst_ptr<Expression>(result), layout, operation);
        }
        return result;
    });
}

/// Binds a function of the engine that takes expressions and runs nothing.
template <class R>
void bind_query(nb::module_& module, const char* name, R (*query)(const Stream&, std::span<const Expr>),
                const char* doc) {
    const auto callable = [name, query](const nb::args& results) {
        const nb::object tree = expressions_of(name, results, nb::none(), nb::none());
        const Work work(name, tree);
        const Stream stream = default_stream(work.device()).stream;
        const WithoutGil release;
        return query(stream, work.exprs);
    };
    module.def(name, callable, "results"_a, doc);
}

}  // namespace

void bind_evaluation(nb::module_& module) {
    module.def(
        "eval",
        [](const nb::args& results, const DTypeLike& dtype, const Outputs& out, const LayoutName& layout,
           const StreamLike& stream, const ArrayLike& workspace) {
            return Any{evaluate(expressions_of("eval", results, layout.object, dtype.object),
                                {"eval", out.object, stream.object, workspace.object})};
        },
        "results"_a, "dtype"_a = nb::none(), "out"_a = nb::none(), "layout"_a = nb::none(), "stream"_a = nb::none(),
        "workspace"_a = nb::none(),
        R"(Evaluate expressions together, in as few passes as they allow.

Parameters
----------
*results
    Expressions, or tuples, lists and dicts of them.
dtype : optional
    The dtype of every result, if not its own.
out : array or tuple of arrays, optional
    One array for each expression, of its shape and any dtype. A number as the expression fills it.
layout : str, optional
    The axes of the images returned, if not those of the operands.
stream : optional
    The CUDA stream, if not the framework's current one.
workspace : array, optional
    Scratch memory of at least `workspace_bytes`. With it and `out`, the call allocates nothing.

Returns
-------
An array for each expression, nested as they were; several arguments give a tuple.)");
    bind_query(module, "explain", explain_all,
               "The stages that `eval` would run, the bytes that each moves, and its program or generated source.");
    bind_query(module, "workspace_bytes", workspace_bytes_all,
               "The scratch that `eval` needs for these expressions. It allocates and runs nothing.");
    bind_query(module, "compile", compile_all, "Plan and compile these expressions now, and run nothing.");
}

}  // namespace pixfuse::python
