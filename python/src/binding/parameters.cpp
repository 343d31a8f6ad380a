#include "binding/parameters.hpp"

#include "binding/tree.hpp"

namespace pixfuse::python {

nb::tuple read_fields(nb::handle object, std::size_t count, const char* fields, Argument argument) {
    if (PySequence_Check(object.ptr()) == 0 || nb::isinstance<nb::str>(object) || nb::len(object) != count) {
        argument.bad_type("must be {}, but is {}", fields, show(object));
    }
    return nb::tuple(object);
}

double read_real(nb::handle object, Argument argument) {
    double value = 0;
    if (!nb::try_cast(object, value)) {
        argument.bad_type("must be a number, but is {}", show(object));
    }
    return value;
}

std::int64_t read_integer(nb::handle object, std::int64_t limit, Argument argument) {
    const nb::object index = nb::steal(PyNumber_Index(object.ptr()));
    if (!index.is_valid()) {
        PyErr_Clear();
        argument.bad_type("must be an integer, but is {}", show(object));
    }
    std::int64_t value = 0;
    if (!nb::try_cast(index, value) || value > limit || value < -limit) {
        argument.bad_value("is {}, but its size must be at most {}", show(object), limit);
    }
    return value;
}

bool read_flag(nb::handle object, Argument argument) {
    if (!as_number(object)) {
        argument.bad_type("must be True or False, but is {}", show(object));
    }
    return static_cast<bool>(nb::bool_(object));
}

Box read_box(nb::handle object, Argument argument) {
    const nb::tuple fields = read_fields(object, 4, "(x, y, width, height)", argument);
    const auto field = [&](int index) { return read_integer(fields[index], INT32_MAX, argument); };
    return {field(0), field(1), field(2), field(3)};
}

Interval read_interval(nb::handle object, Argument argument) {
    const nb::tuple fields = read_fields(object, 2, "(low, high)", argument);
    return {read_real(fields[0], argument), read_real(fields[1], argument)};
}

std::vector<Expr> read_parts(Call& call, nb::handle object, const char* name) {
    if (!is_sequence(object)) {
        Argument{call.operation, name}.bad_type("must be a list or a tuple, but has type {}", class_of(object));
    }
    const nb::tuple items(object);
    for (const nb::handle item : items) {
        call.inherit_layout(item);
    }
    std::vector<Expr> parts;
    for (const nb::handle item : items) {
        parts.push_back(call.operand(item, "a part"));
    }
    return parts;
}

std::size_t read_choice(nb::handle object, std::span<const char* const> choices, Argument argument) {
    for (std::size_t index = 0; index < choices.size() && nb::isinstance<nb::str>(object); ++index) {
        if (PyUnicode_CompareWithASCIIString(object.ptr(), choices[index]) == 0) {
            return index;
        }
    }
    std::string known;
    for (const char* choice : choices) {
        known += fmt::format(R"({}"{}")", known.empty() ? "" : choice == choices.back() ? " or " : ", ", choice);
    }
    argument.bad_value("is {}; use {}", show(object), known);
}

}  // namespace pixfuse::python
