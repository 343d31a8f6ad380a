#pragma once

#include "binding/call.hpp"

namespace pixfuse::python {

struct EvaluateOptions {
    const char* operation;
    nb::handle out = Py_None;
    nb::handle stream = Py_None;
    nb::handle workspace = Py_None;
    bool fresh = false;  ///< Every array was read in this same call from Python.
};

/// Evaluates a tree of `pixfuse.Expr`s together, and returns the same tree of arrays.
nb::object evaluate(nb::handle results, const EvaluateOptions& options);

/// For a call that returns an expression, where `stream=` would silently do nothing.
void refuse_stream_for_expression(const char* operation, nb::handle stream);

}  // namespace pixfuse::python
