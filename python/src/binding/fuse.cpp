// Calling a fused function: its arrays become expressions, Python runs it, and its results are evaluated together.

#include "binding/evaluate.hpp"
#include "binding/tree.hpp"
#include "fused_call.hpp"
#include "module.hpp"

namespace pixfuse::python {
namespace {

/// An array as an expression, a NumPy scalar as a Python number, and anything else as it is.
nb::object argument_for(nb::handle object, const char* name, nb::handle layout) {
    using Protocol = Framework::Protocol;
    PyObject* plain = object.ptr();
    if (PyFloat_CheckExact(plain) || PyLong_CheckExact(plain) || PyUnicode_Check(plain) || PyBool_Check(plain) ||
        PyType_Check(plain) || object.is_none()) {
        return nb::borrow(object);
    }
    const Protocol protocol = Framework::of(object).protocol;
    if (protocol == Protocol::number) {
        // Arithmetic on a NumPy scalar would wrap and round in the scalar's dtype.
        return object.attr("item")();
    }
    static const nb::handle dlpack = interned("__dlpack__");
    static const nb::handle cuda_interface = interned("__cuda_array_interface__");
    if (protocol == Protocol::methods && !nb::hasattr(object, dlpack) && !nb::hasattr(object, cuda_interface)) {
        return nb::borrow(object);
    }
    Call call(name, layout);
    return call.wrap(call.operand(object, "an argument"));
}

Any call_fused(nb::handle function, const char* name, const nb::tuple& args, const nb::dict& kwargs, nb::handle layout,
               nb::handle out, nb::handle stream, nb::handle workspace, bool lazy) {
    const auto convert = [&](nb::handle leaf) {
        const bool is_expression = as_expression(leaf) != nullptr;
        lazy = lazy || is_expression;
        return is_expression ? nb::borrow(leaf) : argument_for(leaf, name, layout);
    };
    const auto run = [&] {
        const nb::object positional = map_leaves(args, convert);
        return checked(PyObject_Call(function.ptr(), positional.ptr(), map_leaves(kwargs, convert).ptr()));
    };
    if (FusedCall::is_active()) {
        if (!out.is_none() || !stream.is_none() || !workspace.is_none()) {
            Argument{name, "out, stream and workspace"}.bad_type("cannot be used inside another fused function");
        }
        return {run()};
    }
    const FusedCall inside;
    const nb::object results = run();
    if (lazy && out.is_none() && workspace.is_none()) {
        refuse_stream_for_expression(name, stream);
        return {results};
    }
    return {evaluate(results, {name, out, stream, workspace})};
}

}  // namespace

void bind_fuse(nb::module_& module) {
    using namespace nb::literals;
    module.def("_call_fused", call_fused, "function"_a, "name"_a, "args"_a, "kwargs"_a, "layout"_a.none(),
               "out"_a.none(), "stream"_a.none(), "workspace"_a.none(), "lazy"_a);
}

}  // namespace pixfuse::python
