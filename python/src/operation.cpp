#include "operation.hpp"

#include "evaluate.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse::python {
namespace {

Call start(const Operation& operation, Operation::Arguments arguments) {
    Call call(operation.name, arguments.back(), operation.yields);
    for (const nb::handle argument : arguments.first(operation.names.size())) {
        call.inherit_layout(argument);
    }
    return call;
}

nb::object finish(const Operation& operation, Call& call, Operation::Arguments arguments) {
    return operation.build(call, arguments.first(arguments.size() - 1), operation.names);
}

}  // namespace

thread_local PyObject* tracer = nullptr;

nb::object detail::wrap_one(const Call& call, Expr result, std::optional<DType> dtype, bool in_group) {
    const bool casts = dtype && (!in_group || is_float(result.dtype()));
    return call.wrap(casts ? cast(result, *dtype) : std::move(result));
}

nb::object Operation::expressions(Arguments arguments) const {
    Call call = start(*this, arguments);
    return finish(*this, call, arguments);
}

nb::object Operation::operator()(Arguments arguments, nb::handle out, nb::handle stream) const {
    if (tracer != nullptr) {
        if (!out.is_none() || !stream.is_none()) {
            Argument{name, out.is_none() ? "stream" : "out"}.bad_type(
                "cannot be used inside a fused function; return the expression, and pass it to that function's call");
        }
        nb::list given;
        for (const nb::handle argument : arguments) {
            given.append(argument);
        }
        return nb::handle(tracer).attr("call")(nb::cast(this, nb::rv_policy::reference), *given);
    }
    Call call = start(*this, arguments);
    nb::object results = finish(*this, call, arguments);
    if (out.is_none() && (call.lazy() || always_lazy)) {
        refuse_stream_for_expression(name, stream);
        return results;
    }
    if (!call.lazy() && !call.has_pixels()) {
        refuse_as_no_image({name, names.front()});
    }
    return evaluate(results, {.operation = name, .out = out, .stream = stream, .fresh = !call.lazy()});
}

}  // namespace pixfuse::python
