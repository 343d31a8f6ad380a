#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace pixfuse::python {

/// Gives up the GIL for a scope.
///
/// Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding it, which aborts the
/// process from a destructor. Such a thread waits for the end instead, as it does from 3.14.
class WithoutGil {
public:
    WithoutGil() = default;
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;
    ~WithoutGil() {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            for (;;) {
                pause();
            }
        }
    }

private:
    PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace pixfuse::python
