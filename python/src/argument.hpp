#pragma once

// What every part of the bindings shares: naming a bad argument, and reaching the package's Python modules.

#include <fmt/format.h>
#include <nanobind/nanobind.h>

#include <algorithm>
#include <string>
#include <utility>

namespace pixfuse::python {

namespace nb = nanobind;

/// One parameter of one function, for error messages.
struct Argument {
    const char* operation;
    const char* name;

    template <class... T>
    [[noreturn]] void bad_type(fmt::format_string<T...> problem, T&&... values) const {
        raise(PyExc_TypeError, fmt::format(problem, std::forward<T>(values)...));
    }

    template <class... T>
    [[noreturn]] void bad_value(fmt::format_string<T...> problem, T&&... values) const {
        raise(PyExc_ValueError, fmt::format(problem, std::forward<T>(values)...));
    }

private:
    [[noreturn]] void raise(PyObject* type, const std::string& problem) const {
        PyErr_Format(type, "[%s] %s %s", operation, name, problem.c_str());
        nb::raise_python_error();
    }
};

inline const char* class_of(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

inline std::string show(nb::handle object) { return nb::repr(object).c_str(); }

/// Takes the result of a Python C API call, and throws if that failed.
inline nb::object checked(PyObject* result) {
    if (result == nullptr) {
        nb::raise_python_error();
    }
    return nb::steal(result);
}

/// Like `imported`, it is never released, so a static may hold it past the interpreter's end.
inline nb::handle interned(const char* text) { return checked(PyUnicode_InternFromString(text)).release(); }

/// The module must be loaded already: an import can give up the GIL, which deadlocks inside a static's initialiser.
inline nb::handle imported(const char* module, const char* name) {
    return nb::getattr(nb::handle(PyImport_GetModuleDict())[module], name).release();
}

/// One of the package's named tuples.
inline nb::object record(const char* name) { return nb::steal(imported("pixfuse._types", name)); }

/// A string literal as a template argument.
template <std::size_t Size>
struct Text {
    char letters[Size]{};

    constexpr Text(const char (&literal)[Size]) { std::copy_n(literal, Size, letters); }
};

/// Any object, which the stubs annotate as `Annotation`. The bindings check it themselves, so that their messages can
/// say what to do.
template <Text Annotation>
struct Annotated {
    nb::object object;
};

using Any = Annotated<"typing.Any">;
using ArrayLike = Annotated<"pixfuse._types.Array">;
using DTypeLike = Annotated<"pixfuse._types.DTypeLike">;
using LayoutName = Annotated<"pixfuse._types.Layout">;
using StreamLike = Annotated<"pixfuse._types.StreamLike">;
using Outputs = Annotated<"pixfuse._types.Outputs">;

}  // namespace pixfuse::python

template <pixfuse::python::Text Annotation>
struct nanobind::detail::type_caster<pixfuse::python::Annotated<Annotation>> {
    NB_TYPE_CASTER(pixfuse::python::Annotated<Annotation>, const_name(Annotation.letters))

    bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
        value.object = borrow(source);
        return true;
    }

    static handle from_cpp(const Value& result, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
        return result.object.inc_ref();
    }
};
