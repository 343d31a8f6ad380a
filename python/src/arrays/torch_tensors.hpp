#pragma once

// What DLPack does not say about a PyTorch tensor.

#include "arrays/array.hpp"

namespace pixfuse::python {

/// Refuses a tensor that needs a gradient, or whose values are not those in the memory that `array` describes.
void check_torch_tensor(nb::handle tensor, const Array& array, Argument argument);

/// Refuses a tensor that only has a shape, as a functional or a zero tensor does.
void check_torch_storage(nb::handle tensor, const Array& array, Argument argument);

}  // namespace pixfuse::python
