#include "binding/operation.hpp"

#include "binding/evaluate.hpp"
#include "fused_call.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse::python {

nb::object detail::wrap_one(const Call& call, Expr result, std::optional<DType> dtype, bool in_group) {
    const bool casts = dtype && (!in_group || is_float(result.dtype()));
    return call.wrap(casts ? cast(result, *dtype) : std::move(result));
}

nb::object Operation::operator()(Arguments arguments, nb::handle out, nb::handle stream) const {
    const bool fused = FusedCall::is_active();
    if (fused && (!out.is_none() || !stream.is_none())) {
        Argument{name, out.is_none() ? "stream" : "out"}.bad_type(
            "cannot be used inside a fused function; return the expression, and pass it to that function's call");
    }
    Call call(name, arguments.back(), yields);
    for (const nb::handle argument : arguments.first(names.size())) {
        call.inherit_layout(argument);
    }
    nb::object results = build(call, arguments.first(arguments.size() - 1), names);
    if (out.is_none() && (fused || call.lazy() || always_lazy)) {
        refuse_stream_for_expression(name, stream);
        return results;
    }
    if (!call.lazy() && !call.has_pixels()) {
        refuse_as_no_image({name, names.front()});
    }
    return evaluate(results, {.operation = name, .out = out, .stream = stream, .fresh = !call.lazy()});
}

}  // namespace pixfuse::python
