#include "arrays/torch_tensors.hpp"

#include <algorithm>
#include <cstdint>

namespace pixfuse::python {

void check_torch_tensor(nb::handle tensor, const Array& array, Argument argument) {
    static const nb::handle requires_grad = interned("requires_grad");
    static const nb::handle is_neg = interned("is_neg");
    if (is_float(array.dtype) && nb::getattr(tensor, requires_grad).is(Py_True)) {
        argument.bad_value("needs a gradient, which pixfuse does not compute; pass its .detach()");
    }
    if (checked(PyObject_CallMethodNoArgs(tensor.ptr(), is_neg.ptr())).is(Py_True)) {
        argument.bad_value("is a negated view of its memory; pass its .resolve_neg()");
    }
    check_torch_storage(tensor, array, argument);
}

void check_torch_storage(nb::handle tensor, const Array& array, Argument argument) {
    // PyTorch adds a view's offset even to a null pointer. No offset is this large, so most tensors need not be asked.
    constexpr std::uintptr_t beyond_any_offset = std::uintptr_t{1} << 44;
    static const nb::handle storage_offset = interned("storage_offset");
    const auto address = reinterpret_cast<std::uintptr_t>(array.data);
    if (address >= beyond_any_offset || std::count(array.shape.begin(), array.shape.begin() + array.rank, 0) != 0) {
        return;
    }
    const auto offset =
        nb::cast<std::uintptr_t>(checked(PyObject_CallMethodNoArgs(tensor.ptr(), storage_offset.ptr())));
    if (address <= offset * static_cast<std::uintptr_t>(size_of(array.dtype))) {
        argument.bad_type(
            "must be a dense array in memory, but has no memory: it is a zero tensor, was freed, or belongs to a "
            "torch.func transform");
    }
}

}  // namespace pixfuse::python
