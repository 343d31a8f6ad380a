// Calling a fused function. pixfuse/_tracing.py records its calls on a tape, once; this replays them.

#include "evaluate.hpp"
#include "module.hpp"
#include "operation.hpp"

namespace pixfuse::python {
namespace {

/// What an argument is to a tape. Only a fixed one is part of the signature.
enum class Role : std::uint8_t { fixed, number, array };

Role role_of(nb::handle object) {
    PyObject* plain = object.ptr();
    if (PyLong_CheckExact(plain) || PyFloat_Check(plain)) {
        return Role::number;
    }
    if (as_expression(object) != nullptr) {
        return Role::array;
    }
    if (object.is_none() || PyBool_Check(plain) || PyUnicode_Check(plain) || PyType_Check(plain)) {
        return Role::fixed;
    }
    const Framework::Protocol protocol = Framework::of(object).protocol;
    if (protocol == Framework::Protocol::number) {
        return Role::number;
    }
    const bool array = protocol != Framework::Protocol::methods || nb::hasattr(object, "__dlpack__") ||
                       nb::hasattr(object, "__cuda_array_interface__");
    return array ? Role::array : Role::fixed;
}

/// The arguments of one call: what selects a tape, and what the tape takes.
struct Inputs {
    Inputs(const char* operation, nb::handle arguments, nb::handle layout) {
        static const nb::handle marks = imported("pixfuse._tracing", "MARKS");
        const auto leaf = [&](nb::handle object) {
            const Role role = role_of(object);
            signature.append(role == Role::fixed ? object : PyTuple_GET_ITEM(marks.ptr(), role == Role::array));
            if (role == Role::array) {
                Call call(operation, layout);
                values.append(call.wrap(call.operand(object, "an argument")));
                lazy = lazy || call.lazy();
            } else if (role == Role::number) {
                // NumPy's scalars would wrap and round in their own dtypes.
                const bool plain = Framework::of(object).protocol != Framework::Protocol::number;
                values.append(plain ? nb::borrow(object) : object.attr("item")());
            }
        };
        walk(arguments, leaf, [&](nb::handle branch) {
            signature.append(branch.type());
            signature.append(is_sequence(branch) ? nb::cast(nb::len(branch)) : nb::tuple(branch));
        });
    }

    nb::list signature;
    nb::list values;
    bool lazy = false;
};

/// The result of a `_tracing.Tape`, or null if the function saw something that has since changed.
nb::object replay(nb::handle tape, const nb::list& inputs) {
    const auto field = [](nb::handle tuple, Py_ssize_t index) {
        return nb::handle(nb::borrow<nb::tuple>(tuple)[index]);
    };
    const nb::handle constants = field(tape, 0);
    const auto steps = nb::borrow<nb::tuple>(field(tape, 1));
    std::vector<nb::object> slots(nb::cast<std::size_t>(field(tape, 2)));
    std::transform(inputs.begin(), inputs.end(), slots.begin(), [](nb::handle input) { return nb::borrow(input); });
    const auto fetch = [&](nb::handle reference) -> nb::handle {
        const auto index = nb::cast<Py_ssize_t>(reference);
        return index < 0 ? field(constants, ~index) : nb::handle(slots.at(index));
    };

    static const nb::handle operation_type = nb::type<Operation>();
    std::vector<nb::handle> arguments;
    for (const nb::handle step : steps) {
        const nb::handle function = field(step, 0);
        arguments.clear();
        for (const nb::handle reference : nb::borrow<nb::tuple>(field(step, 1))) {
            arguments.push_back(fetch(reference));
        }
        nb::object value =
            function.type().is(operation_type)
                ? nb::inst_ptr<Operation>(function)->expressions(arguments)
                : checked(PyObject_Vectorcall(function.ptr(), reinterpret_cast<PyObject* const*>(arguments.data()),
                                              arguments.size(), nullptr));
        const auto target = nb::cast<Py_ssize_t>(field(step, 2));
        if (target >= 0) {
            slots.at(target) = std::move(value);
        } else if (!value.equal(field(constants, ~target))) {
            return {};
        }
    }
    return nb::borrow(fetch(field(tape, 3)));
}

/// The tree of expressions that a fused function gives for these arguments.
nb::object expand(nb::handle fused, nb::handle arguments, const Inputs& inputs) {
    static const nb::handle tapes_name = interned("tapes");
    const nb::tuple signature(inputs.signature);
    PyObject* tapes = PyDict_GetItemWithError(nb::getattr(fused, tapes_name).ptr(), signature.ptr());
    if (tapes == nullptr && PyErr_Occurred() != nullptr) {
        nb::python_error error;
        nb::raise_from(error, PyExc_TypeError, "[fuse] an argument that is not an array or a number must be hashable");
    }
    if (tapes != nullptr) {
        const auto held = nb::borrow<nb::tuple>(tapes);
        for (const nb::handle tape : held) {
            if (nb::object results = replay(tape, inputs.values); results.is_valid()) {
                return results;
            }
        }
    }
    const nb::object substitute = nb::cpp_function([arguments](const nb::list& stand_ins) {
        std::size_t next = 0;
        return map_leaves(arguments, [&](nb::handle leaf) {
            return nb::borrow(role_of(leaf) == Role::fixed ? leaf : nb::handle(stand_ins[next++]));
        });
    });
    return fused.attr("trace")(signature, inputs.values, substitute);
}

/// A fused function that another one calls is simply part of that one's tape.
nb::object call_inline(nb::handle fused, nb::handle arguments, nb::handle layout) {
    const nb::object lazy = nb::module_::import_("pixfuse._core").attr("lazy");
    const nb::object given = map_leaves(arguments, [&](nb::handle leaf) {
        return role_of(leaf) == Role::array ? lazy(leaf, nb::arg("layout") = layout) : nb::borrow(leaf);
    });
    return fused.attr("function")(*nb::object(given[0]), **nb::object(given[1]));
}

Any call_fused(nb::handle fused, const char* name, nb::handle arguments, nb::handle layout, nb::handle out,
               nb::handle stream, nb::handle workspace, bool lazy) {
    if (tracer != nullptr) {
        if (!out.is_none() || !stream.is_none() || !workspace.is_none()) {
            Argument{name, "out, stream and workspace"}.bad_type("cannot be used inside another fused function");
        }
        return {call_inline(fused, arguments, layout)};
    }
    const Inputs inputs(name, arguments, layout);
    const nb::object results = expand(fused, arguments, inputs);
    if (out.is_none() && workspace.is_none() && (lazy || inputs.lazy)) {
        refuse_stream_for_expression(name, stream);
        return {results};
    }
    // An expression that the function closes over is as old as the tape.
    static const nb::handle holds_expressions = interned("holds_expressions");
    const bool fresh = !inputs.lazy && nb::getattr(fused, holds_expressions).is(Py_False);
    return {evaluate(results, {name, out, stream, workspace, fresh})};
}

}  // namespace

void bind_tapes(nb::module_& module) {
    using namespace nb::literals;
    nb::class_<Operation>(module, "_Operation", nb::is_final())
        .def("__call__", [](const Operation& self, const nb::args& given) {
            const std::vector<nb::handle> arguments(given.begin(), given.end());
            if (arguments.size() != self.names.size() + 2) {
                throw nb::type_error("an operation takes its own arguments, a dtype and a layout");
            }
            return self.expressions(arguments);
        });
    module.def("_call_fused", call_fused, "fused"_a, "name"_a, "arguments"_a, "layout"_a.none(), "out"_a.none(),
               "stream"_a.none(), "workspace"_a.none(), "lazy"_a);
    module.def("_pack", [](const nb::type_object& type, const nb::args& items) { return pack(type, items); });
    module.def(
        "_swap_tracer",
        [](nb::handle next) {
            PyObject* previous = std::exchange(tracer, next.is_none() ? nullptr : next.inc_ref().ptr());
            return previous == nullptr ? nb::none() : nb::steal(previous);
        },
        "tracer"_a.none());
}

}  // namespace pixfuse::python
