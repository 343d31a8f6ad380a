#pragma once

// Dtypes as Python, NumPy's type strings and DLPack name them.

#include <optional>
#include <string>
#include <string_view>

#include "argument.hpp"
#include "arrays/dlpack.hpp"
#include "pixfuse/dtype.hpp"

namespace pixfuse::python {

/// "uint8", "bfloat16" and so on.
const char* python_name(DType dtype);

/// A message of the engine's, with its dtypes named as `dtype=` takes them. To NumPy, "u8" is uint64.
std::string with_python_names(std::string_view message);

/// A NumPy dtype, or the name where NumPy has none.
nb::object python_dtype(DType dtype);

/// Reads a name, or a dtype of NumPy, PyTorch, CuPy or JAX.
DType read_dtype(nb::handle object, Argument argument);

/// NumPy's kind letter: b, u, i or f, and V for bfloat16.
char kind_of(DType dtype);
std::optional<DType> dtype_of_kind(char kind, std::int64_t bytes);

nb::dlpack::dtype to_dlpack(DType dtype);
std::optional<DType> from_dlpack(nb::dlpack::dtype dtype);

}  // namespace pixfuse::python
