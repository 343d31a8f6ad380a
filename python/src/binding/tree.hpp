#pragma once

// Nested tuples, named tuples, lists and dicts: the structure of several results, and of a fused function's arguments.

#include "argument.hpp"

namespace pixfuse::python {

/// A named tuple or a list of `items`, or the items themselves.
inline nb::object pack(nb::handle type, const nb::tuple& items) {
    auto* kind = reinterpret_cast<PyTypeObject*>(type.ptr());
    if (kind == &PyTuple_Type) {
        return items;
    }
    if (PyType_IsSubtype(kind, &PyTuple_Type) != 0) {
        return checked(PyTuple_Type.tp_new(kind, nb::make_tuple(items).ptr(), nullptr));
    }
    return type(items);
}

/// A shallow copy, of the same class.
inline nb::object copy_of_dict(nb::handle dict) {
    return PyDict_CheckExact(dict.ptr()) ? checked(PyDict_Copy(dict.ptr()))
                                         : nb::module_::import_("copy").attr("copy")(dict);
}

inline bool is_sequence(nb::handle object) { return PyTuple_Check(object.ptr()) || PyList_CheckExact(object.ptr()); }

/// Turns a tree that contains itself into a RecursionError.
class Descent {
public:
    Descent() {
        if (Py_EnterRecursiveCall(" in nested arguments") != 0) {
            nb::raise_python_error();
        }
    }
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { Py_LeaveRecursiveCall(); }
};

/// Calls `leaf` on everything that is not a container.
template <class Leaf>
void for_each_leaf(nb::handle tree, const Leaf& leaf) {
    const bool sequence = is_sequence(tree);
    if (!sequence && !PyDict_Check(tree.ptr())) {
        leaf(tree);
        return;
    }
    const Descent descent;
    const nb::tuple items(sequence ? nb::borrow(tree) : nb::object(nb::borrow<nb::dict>(tree).values()));
    for (const nb::handle item : items) {
        for_each_leaf(item, leaf);
    }
}

/// The same tree with each leaf replaced, in the order of `for_each_leaf`. A container in which nothing changes is not
/// copied.
template <class Leaf>
nb::object map_leaves(nb::handle tree, const Leaf& leaf) {
    if (is_sequence(tree)) {
        const Descent descent;
        const nb::tuple items(tree);
        const auto count = static_cast<Py_ssize_t>(items.size());
        const auto mapped = nb::steal<nb::tuple>(checked(PyTuple_New(count)).release());
        bool changed = false;
        for (Py_ssize_t index = 0; index < count; ++index) {
            const nb::handle item = items[index];
            nb::object replacement = map_leaves(item, leaf);
            changed = changed || !replacement.is(item);
            PyTuple_SET_ITEM(mapped.ptr(), index, replacement.release().ptr());
        }
        return changed ? pack(tree.type(), mapped) : nb::borrow(tree);
    }
    if (PyDict_Check(tree.ptr())) {
        const Descent descent;
        nb::object mapped = nb::borrow(tree);
        for (const auto& [key, value] : nb::borrow<nb::dict>(tree)) {
            if (const nb::object replacement = map_leaves(value, leaf); !replacement.is(value)) {
                if (mapped.is(tree)) {
                    mapped = copy_of_dict(tree);
                }
                mapped[key] = replacement;
            }
        }
        return mapped;
    }
    return leaf(tree);
}

}  // namespace pixfuse::python
