#pragma once

// Nested tuples, named tuples, lists and dicts: the shape of several results, and of a fused function's arguments.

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

/// Calls `branch` on each container before its contents, and `leaf` on everything else.
template <class Leaf, class Branch>
void walk(nb::handle tree, const Leaf& leaf, const Branch& branch) {
    const bool sequence = is_sequence(tree);
    if (!sequence && !PyDict_CheckExact(tree.ptr())) {
        leaf(tree);
        return;
    }
    const Descent descent;
    branch(tree);
    const nb::tuple items(sequence ? nb::borrow(tree) : nb::object(nb::borrow<nb::dict>(tree).values()));
    for (const nb::handle item : items) {
        walk(item, leaf, branch);
    }
}

template <class Leaf>
void walk(nb::handle tree, const Leaf& leaf) {
    walk(tree, leaf, [](nb::handle) {});
}

/// The same tree with each leaf replaced, in the order of `walk`.
template <class Leaf>
nb::object map_leaves(nb::handle tree, const Leaf& leaf) {
    if (is_sequence(tree)) {
        const Descent descent;
        const nb::tuple items(tree);
        const auto count = static_cast<Py_ssize_t>(items.size());
        const auto mapped = nb::steal<nb::tuple>(checked(PyTuple_New(count)).release());
        for (Py_ssize_t index = 0; index < count; ++index) {
            PyTuple_SET_ITEM(mapped.ptr(), index, map_leaves(items[index], leaf).release().ptr());
        }
        return pack(tree.type(), mapped);
    }
    if (PyDict_CheckExact(tree.ptr())) {
        const Descent descent;
        nb::dict mapped;
        for (const auto& [key, value] : nb::borrow<nb::dict>(tree)) {
            mapped[key] = map_leaves(value, leaf);
        }
        return mapped;
    }
    return leaf(tree);
}

}  // namespace pixfuse::python
