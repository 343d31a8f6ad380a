#include "arrays/borrowed_array.hpp"

#include <cstring>
#include <string_view>

#include "arrays/dtypes.hpp"
#include "arrays/owned_array.hpp"
#include "arrays/torch_tensors.hpp"
#include "pixfuse/error.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

[[noreturn]] void refuse_dtype(nb::handle object, Argument argument) {
    argument.bad_type("has dtype {}; convert it to a bool, integer or real float dtype in native byte order",
                      nb::str(nb::getattr(object, "dtype", nb::str("unknown"))).c_str());
}

int checked_rank(std::int64_t rank, Argument argument) {
    if (rank < 0 || rank > max_rank) {
        argument.bad_value("has {} dimensions; reshape it to (H, W), (H, W, C) or (N, H, W, C)", rank);
    }
    return static_cast<int>(rank);
}

Device device_of(nb::dlpack::device device, Argument argument) {
    switch (device.device_type) {
        case nb::device::cpu::value:
        case nb::device::cuda_host::value:
        case nb::device::rocm_host::value:
            return Device::cpu();
        case nb::device::cuda::value:
        case nb::device::cuda_managed::value:
            return Device::cuda(device.device_id);
        default:
            argument.bad_value("is on DLPack device type {}; move it to the CPU or an NVIDIA GPU", device.device_type);
    }
}

Array array_of(const dlpack::Tensor& tensor, nb::handle object, Argument argument) {
    const std::optional<DType> dtype = from_dlpack(tensor.dtype);
    if (!dtype) {
        refuse_dtype(object, argument);
    }
    Array array{.data = static_cast<char*>(tensor.data) + tensor.byte_offset,
                .dtype = *dtype,
                .device = device_of(tensor.device, argument),
                .rank = checked_rank(tensor.ndim, argument)};
    std::copy_n(tensor.shape, array.rank, array.shape.begin());
    if (tensor.strides == nullptr) {
        array.make_contiguous();
        return array;
    }
    for (int axis = 0; axis < array.rank; ++axis) {
        // CuPy divides a negative stride as an unsigned number, which multiplying the same way undoes.
        array.strides[axis] = static_cast<std::int64_t>(static_cast<std::uint64_t>(tensor.strides[axis]) *
                                                        static_cast<std::uint64_t>(size_of(*dtype)));
    }
    return array;
}

/// The kind of a `struct` format in native byte order, or 0.
char kind_of_format(std::string_view format) {
    if (format.size() == 2 && std::strchr("@=<", format.front()) != nullptr) {
        format.remove_prefix(1);
    }
    const auto among = [&](const char* letters) {
        return format.size() == 1 && std::strchr(letters, format.front()) != nullptr;
    };
    return among("BHILQ") ? 'u' : among("efd") ? 'f' : among("bhilq") ? 'i' : among("?") ? 'b' : '\0';
}

/// Makes a GPU current for a while. A producer takes `__dlpack__`'s stream to be one of the current GPU, and PyTorch
/// refuses to export from any other.
class CurrentGpu {
public:
    explicit CurrentGpu(int index) : index_(index) {
        if (index_ != before_) {
            set_current_cuda_device(index_);
        }
    }
    CurrentGpu(const CurrentGpu&) = delete;
    CurrentGpu& operator=(const CurrentGpu&) = delete;
    ~CurrentGpu() {
        try {
            if (index_ != before_) {
                set_current_cuda_device(before_);
            }
        } catch (const Error&) {
            // CUDA has failed, which the work that follows reports.
        }
    }

private:
    int index_;
    int before_ = current_cuda_device();
};

[[noreturn]] void refuse_export(const nb::python_error& error, Argument argument) {
    const std::string cause = nb::str(error.value()).c_str();
    argument.bad_type("must be a dense array in memory, but exporting it failed: {}",
                      cause.substr(0, cause.find('\n')));
}

}  // namespace

BorrowedArray::BorrowedArray(nb::handle given, Argument argument)
    : object(nb::borrow(given)), framework(&Framework::of(given)) {
    read(argument);
    array.read_only = array.read_only || framework->immutable;
    if (framework->is_torch) {
        check_torch_tensor(given, array, argument);
    }
}

BorrowedArray::BorrowedArray(nb::handle given, const Array& like, Argument argument)
    : object(nb::borrow(given)), framework(&Framework::of(given)), array(like) {
    if (framework->protocol != Framework::Protocol::buffer) {
        read(argument);
        // Even an immutable array can be written while nothing else has seen it.
        array.read_only = false;
        if (framework->is_torch) {
            check_torch_storage(given, array, argument);
        }
        return;
    }
    // Only the address is unknown, and NumPy is slow to describe the rest.
    Py_buffer buffer;
    if (PyObject_GetBuffer(given.ptr(), &buffer, PyBUF_SIMPLE) != 0) {
        nb::raise_python_error();
    }
    array.data = buffer.buf;
    PyBuffer_Release(&buffer);
    array.make_contiguous();
}

void BorrowedArray::read(Argument argument) {
    using Protocol = Framework::Protocol;
    if (framework->protocol == Protocol::buffer) {
        read_buffer(object, argument);
    } else if (framework->protocol == Protocol::exchange) {
        read_exchange(argument);
    } else if (framework->protocol == Protocol::image) {
        owned = &nb::cast<OwnedArray&>(object);
        array = owned->array;
    } else if (framework->is_torch) {
        read_torch_capsule(argument);
    } else if (nb::hasattr(object, "__dlpack__")) {
        read_dlpack(argument);
    } else if (const nb::object interface = nb::getattr(object, "__cuda_array_interface__", nb::none());
               nb::isinstance<nb::dict>(interface)) {
        read_cuda_interface(nb::borrow<nb::dict>(interface), argument);
    } else {
        argument.bad_type("must be an array, but has type {}; convert it with numpy.asarray, or pass any DLPack array",
                          class_of(object));
    }
}

void BorrowedArray::read_buffer(nb::handle exporter, Argument argument) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(exporter.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
        PyErr_Clear();
        // ml_dtypes' bfloat16 has no buffer format.
        if (!nb::str(exporter.attr("dtype")).equal(nb::str("bfloat16"))) {
            refuse_dtype(object, argument);
        }
        read_buffer(exporter.attr("view")("uint16"), argument);
        array.dtype = DType::bf16;
        return;
    }
    // The array itself keeps the memory, so the buffer need not be held.
    const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> release(&buffer, PyBuffer_Release);
    const std::optional<DType> dtype = dtype_of_kind(kind_of_format(buffer.format), buffer.itemsize);
    if (!dtype) {
        refuse_dtype(object, argument);
    }
    array = {.data = buffer.buf,
             .dtype = *dtype,
             .read_only = buffer.readonly != 0,
             .rank = checked_rank(buffer.ndim, argument)};
    std::copy_n(buffer.shape, array.rank, array.shape.begin());
    std::copy_n(buffer.strides, array.rank, array.strides.begin());
}

void BorrowedArray::read_exchange(Argument argument) {
    dlpack::Tensor tensor;
    if (framework->exchange->tensor_from_object(object.ptr(), &tensor) != 0) {
        refuse_export(nb::python_error(), argument);
    }
    array = array_of(tensor, object, argument);
}

void BorrowedArray::read_torch_capsule(Argument argument) {
    // Unlike the tensor's own `__dlpack__`, this works whichever GPU is current.
    static const nb::handle to_dlpack = imported("torch.utils.dlpack", "to_dlpack");
    // PyTorch 2.1 exports no bools.
    static const nb::handle boolean = imported("torch", "bool");
    static const nb::handle byte = imported("torch", "uint8");
    const bool is_bool = object.attr("dtype").is(boolean);
    try {
        capsule_ = to_dlpack(is_bool ? object.attr("view")(byte) : object);
    } catch (const nb::python_error& error) {
        refuse_export(error, argument);
    }
    read_capsule(argument);
    array.dtype = is_bool ? DType::boolean : array.dtype;
}

void BorrowedArray::read_dlpack(Argument argument) {
    static const nb::handle dlpack_device = interned("__dlpack_device__");
    const nb::object place = checked(PyObject_CallMethodNoArgs(object.ptr(), dlpack_device.ptr()));
    // Memory on the CPU takes no stream at all.
    nb::object stream = nb::none();
    const Device device = device_of({nb::cast<int>(nb::int_(place[0])), nb::cast<int>(nb::int_(place[1]))}, argument);
    std::optional<CurrentGpu> current;
    if (device.is_cuda()) {
        current.emplace(device.index);
        stream = nb::int_(framework->has_current_stream() ? dlpack::no_stream : dlpack::legacy_stream);
    }
    const nb::object exporter = object.attr("__dlpack__");
    try {
        capsule_ =
            exporter("stream"_a = stream, "max_version"_a = nb::make_tuple(dlpack::major_version, 0), "copy"_a = false);
    } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_TypeError)) {
            throw;
        }
        capsule_ = exporter("stream"_a = stream);
    }
    read_capsule(argument);
}

void BorrowedArray::read_capsule(Argument argument) {
    // The capsule keeps its name, so its own destructor releases the tensor.
    if (PyCapsule_IsValid(capsule_.ptr(), dlpack::LegacyManaged::capsule) != 0) {
        const void* managed = nb::borrow<nb::capsule>(capsule_).data();
        array = array_of(static_cast<const dlpack::LegacyManaged*>(managed)->tensor, object, argument);
        return;
    }
    const auto* managed = static_cast<dlpack::Managed*>(PyCapsule_GetPointer(capsule_.ptr(), dlpack::Managed::capsule));
    if (managed == nullptr || managed->version.major != dlpack::major_version) {
        PyErr_Clear();
        argument.bad_type("has a __dlpack__ that gave no DLPack 0.x or 1.x tensor");
    }
    array = array_of(managed->tensor, object, argument);
    array.read_only = (managed->flags & (dlpack::read_only_flag | dlpack::copied_flag)) != 0;
}

void BorrowedArray::read_cuda_interface(const nb::dict& interface, Argument argument) {
    const auto optional = [&](const char* key) { return interface.get(key, nb::none()); };
    const std::string type = nb::str(nb::handle(interface["typestr"])).c_str();
    const std::optional<DType> dtype =
        type.size() == 3 && type[0] != '>' ? dtype_of_kind(type[1], type[2] - '0') : std::nullopt;
    if (!dtype) {
        argument.bad_type("has dtype {}; convert it to a bool, integer or real float dtype", type);
    }
    if (!optional("mask").is_none()) {
        argument.bad_type("carries its own mask; pass the data, and the mask as mask=");
    }
    const nb::object data = interface["data"];
    const nb::object shape = interface["shape"];
    const nb::object strides = optional("strides");
    const auto address = nb::cast<std::uintptr_t>(data[0]);
    array = {.data = reinterpret_cast<void*>(address),  // NOLINT(performance-no-int-to-ptr)
             .dtype = *dtype,
             .device = Device::cuda(nb::cast<int>(nb::module_::import_("pixfuse._cuda").attr("device_of")(address))),
             .read_only = nb::cast<bool>(nb::bool_(data[1])),
             .rank = checked_rank(static_cast<std::int64_t>(nb::len(shape)), argument)};
    for (int axis = 0; axis < array.rank; ++axis) {
        array.shape[axis] = nb::cast<std::int64_t>(shape[axis]);
        array.strides[axis] = strides.is_none() ? 0 : nb::cast<std::int64_t>(strides[axis]);
    }
    if (strides.is_none()) {
        array.make_contiguous();
    }
    if (const nb::object stream = optional("stream"); !stream.is_none()) {
        stream_ = nb::cast<std::uintptr_t>(stream);
    }
}

std::optional<StreamHandle> BorrowedArray::home() const {
    if (framework->has_current_stream()) {
        return framework->current_stream(array.device);
    }
    if (stream_) {
        return StreamHandle{wrap_stream(*stream_, array.device), {}};
    }
    return std::nullopt;
}

void BorrowedArray::refresh(const char* operation) {
    if (framework->immutable || owned != nullptr || (fused_call_ != 0 && fused_call_ == FusedCall::id())) {
        return;
    }
    const Argument argument{operation, "an array in the expression"};
    const BorrowedArray now(object, argument);
    Array expected = array;
    expected.read_only = now.array.read_only;
    if (now.array != expected) {
        argument.bad_value("was resized or given new memory after the expression was built; build it again");
    }
    stream_ = now.stream_;
}

}  // namespace pixfuse::python
