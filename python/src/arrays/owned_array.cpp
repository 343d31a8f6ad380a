#include "arrays/owned_array.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays/dtypes.hpp"
#include "arrays/ordering.hpp"
#include "gil.hpp"
#include "module.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

/// A copy does not care what the axes mean, so it reads `array` in whichever way suits `source`, of the same shape.
AnyView any_view_of(Array array, const Array& source, Argument argument) {
    if (array.rank < 2) {
        return view_of(array, {array.rank == 0 ? Axes::Kind::statistic : Axes::Kind::histogram});
    }
    const std::int64_t last = array.shape[array.rank - 1];
    if (last >= 1 && last <= max_channels) {
        return view_of(array, axes_of(array, {AxisOrder::channels_last}, argument));
    }
    // As one stack of planes, NCHW memory goes to the driver as it is.
    if (array.rank == 4 && source.strides[0] == source.shape[1] * source.strides[1]) {
        array.rank = 3;
        array.shape = {array.shape[0] * array.shape[1], array.shape[2], array.shape[3]};
        array.strides = {array.strides[1], array.strides[2], array.strides[3]};
    }
    const AxisOrder order = array.rank == 4 ? AxisOrder::channels_first : AxisOrder::no_channels;
    return view_of(array, axes_of(array, {order}, argument));
}

void construct(OwnedArray* self, const std::vector<std::int64_t>& shape, const DTypeLike& dtype,
               const Annotated<"str">& device_name, bool pinned, const StreamLike& stream) {
    if (shape.size() > max_rank || std::any_of(shape.begin(), shape.end(), [](auto side) { return side < 0; })) {
        Argument{"Image", "shape"}.bad_value("is {}, but needs at most {} sizes, none of them negative",
                                             show(nb::cast(shape)), max_rank);
    }
    Array like{.dtype = read_dtype(dtype.object, {"Image", "dtype"}), .rank = static_cast<int>(shape.size())};
    std::copy(shape.begin(), shape.end(), like.shape.begin());
    Device device = read_device(device_name.object, "Image");
    if (pinned) {
        if (device.is_cuda()) {
            Argument{"Image", "pinned"}.bad_value(R"(is for CPU memory; pass device="cpu")");
        }
        device = Device::cuda();
    }
    new (self) OwnedArray(like, stream_or_default(stream.object, device, "Image"), pinned);
}

Annotated<"Image"> to_device(const ArrayLike& array, const Annotated<"str">& name, const StreamLike& stream) {
    const Device device = read_device(name.object, "to_device");
    const bool there =
        nb::isinstance<OwnedArray>(array.object) && nb::cast<const OwnedArray&>(array.object).array.device == device;
    return {there ? array.object : copy_to(array.object, device, stream.object)};
}

nb::object to_numpy(nb::pointer_and_handle<OwnedArray> self) {
    const bool on_gpu = self.p->array.device.is_cuda();
    const nb::object host = on_gpu ? copy_to(self.h, Device::cpu(), nb::none()) : nb::borrow(self.h);
    return nb::module_::import_("numpy").attr("asarray")(host);
}

nb::object item(nb::pointer_and_handle<OwnedArray> self) { return to_numpy(self).attr("item")(); }

}  // namespace

OwnedArray::OwnedArray(const Array& like, const StreamHandle& stream_handle, bool pinned)
    : array{.dtype = like.dtype, .rank = like.rank, .shape = like.shape},
      home(pinned ? default_stream(Device::cpu()) : stream_handle) {
    // The storage is plain bytes, in rows so that neither dimension exceeds the engine's limit.
    constexpr std::int64_t row = 4096;
    const std::int64_t bytes = array.make_contiguous();
    const Shape shape{(bytes - 1) / row + 1, std::min(bytes, row)};
    {
        const WithoutGil release;
        storage = pinned ? Image::pinned(stream_handle.stream, shape, DType::u8)
                         : Image(stream_handle.stream, shape, DType::u8);
    }
    array.data = storage.view().data;
    array.device = storage.device();
    retain(stream_handle);
}

void OwnedArray::retain(const StreamHandle& stream_handle) {
    const auto same = [&](const StreamHandle& other) { return other.stream.native() == stream_handle.stream.native(); };
    if (!stream_handle.owner.is_valid() || std::any_of(foreign_streams.begin(), foreign_streams.end(), same)) {
        return;
    }
    constexpr std::size_t max_foreign_streams = 16;
    if (foreign_streams.size() == max_foreign_streams) {
        // Once its own stream has waited for the others, the image forgets them.
        static_cast<void>(storage.view(home.stream));
        foreign_streams.clear();
    }
    foreign_streams.push_back(stream_handle);
}

nb::object copy_to(nb::handle array, Device device, nb::handle stream) {
    const Argument argument{"to_device", "array"};
    BorrowedArray source(array, argument);
    const AnyView view = any_view_of(source.array, source.array, argument);
    BorrowedArray* const borrowed_arrays[] = {&source};
    Ordering ordering(argument.operation, device.is_cuda() ? device : view.device, borrowed_arrays, stream);

    OwnedArray result(source.array, device.is_cuda() ? ordering.stream_handle() : default_stream(device));
    const Pixels from = pixels_of(source, view);
    Pixels to(result.storage);
    to.view = any_view_of(result.array, source.array, argument);
    ordering.run([&](const Stream& on) {
        copy(on, to, from);
        // The caller's memory may be page-locked, and is then still being read.
        if (!view.device.is_cuda() && source.owned == nullptr) {
            on.synchronize();
        }
    });
    return nb::cast(std::move(result));
}

void bind_image(nb::module_& module) {
    using Self = nb::pointer_and_handle<OwnedArray>;
    nb::class_<OwnedArray> image(module, "Image", nb::is_final(), R"(An array in pixfuse's own memory.

It serves programs with no GPU framework. Functions take it as they take any array, and PyTorch, CuPy, JAX and Numba
read it without a copy, by DLPack or the CUDA array interface.)");
    image
        .def("__init__", &construct, "shape"_a, "dtype"_a, "device"_a = "cuda", nb::kw_only(), "pinned"_a = false,
             "stream"_a = nb::none(),
             "Uninitialised, row-major memory. `pinned` CPU memory uploads at full speed, and without blocking.")
        .def_prop_ro("shape",
                     [](const OwnedArray& self) { return Annotated<"tuple[int, ...]">{self.array.shape_tuple()}; })
        .def_prop_ro("ndim", [](const OwnedArray& self) { return self.array.rank; })
        .def_prop_ro("dtype", [](const OwnedArray& self) { return Any{python_dtype(self.array.dtype)}; })
        .def_prop_ro("device", [](const OwnedArray& self) { return name_of(self.array.device); })
        .def(
            "numpy", [](Self self) { return Any{to_numpy(self)}; },
            "The values as a NumPy array: a download, which waits, or the same memory if it is on the CPU.")
        .def(
            "item", [](Self self) { return Any{item(self)}; }, "Wait for the only value, and return it as a number.")
        .def("__float__", [](Self self) { return nb::float_(item(self)); })
        .def("__int__", [](Self self) { return nb::int_(item(self)); })
        .def("__bool__", [](Self self) { return nb::bool_(item(self)); })
        .def("__repr__", [](const OwnedArray& self) {
            return fmt::format("pixfuse.Image({}, '{}', '{}')", show(self.array.shape_tuple()),
                               python_name(self.array.dtype), name_of(self.array.device));
        });
    bind_exports(image);
    module.def("to_device", &to_device, "array"_a, "device"_a = "cuda", nb::kw_only(), "stream"_a = nb::none(),
               R"(Copy any array to "cuda", "cuda:N" or "cpu", as an `Image`. One that is there already is returned.)");
}

}  // namespace pixfuse::python
