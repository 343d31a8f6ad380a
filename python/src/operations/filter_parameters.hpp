#pragma once

// The parameters that windows, filters and colour share.

#include "operations/tensor_parameters.hpp"

namespace pixfuse::python {

WindowSize read_window(nb::handle object, Argument argument);
Matrix read_matrix(nb::handle object, Argument argument);

// clang-format off
template <> struct Parameter<WindowSize> : Plain<"int | tuple[int, int]", read_window> {};
template <> struct Parameter<Matrix> : Plain<"pixfuse._types.Matrix", read_matrix> {};
template <> struct Parameter<Border>
    : Plain<"typing.Literal['reflect', 'symmetric', 'edge', 'wrap', 'constant']",
            read_enum<Border::reflect, "reflect", "symmetric", "edge", "wrap", "constant">> {};
// clang-format on

}  // namespace pixfuse::python
