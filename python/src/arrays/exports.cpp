// How other libraries read a pixfuse.Image.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <memory>

#include "arrays/dtypes.hpp"
#include "arrays/owned_array.hpp"
#include "gil.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

using Self = nb::pointer_and_handle<OwnedArray>;
using Interface = Annotated<"dict[str, typing.Any]">;
using Pair = std::pair<int, int>;

Pair dlpack_device(Device device) {
    return {device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value, device.index};
}

/// Orders the image's own stream after all of its earlier uses.
void settle(const OwnedArray& image) {
    const WithoutGil release;
    static_cast<void>(image.storage.view(image.home.stream));
}

/// The protocols ask for a null pointer where there are no samples.
void* exported_address(const Array& array) {
    return std::count(array.shape.begin(), array.shape.begin() + array.rank, 0) == 0 ? array.data : nullptr;
}

template <class Managed>
struct Export {
    Managed managed;
    Extents shape;
    Extents strides;
    PyObject* image;

    /// The consumer calls this from any thread, perhaps while the interpreter ends or after it has gone.
    static void release(Managed* managed) {
        const std::unique_ptr<Export> self(static_cast<Export*>(managed->context));
        if (Py_IsInitialized() == 0) {
            return;
        }
        if (const nb::gil_scoped_acquire acquire; acquire.is_valid()) {
            Py_DECREF(self->image);
        }
    }

    static void release_unless_taken(PyObject* capsule) {
        if (PyCapsule_IsValid(capsule, Managed::capsule) != 0) {
            release(static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::capsule)));
        }
    }
};

template <class Managed>
nb::object make_capsule(nb::handle image, Managed managed) {
    const Array& array = nb::cast<const OwnedArray&>(image).array;
    auto exported =
        std::make_unique<Export<Managed>>(Export<Managed>{managed, array.shape, array.strides, image.ptr()});
    for (std::int64_t& stride : exported->strides) {
        stride /= size_of(array.dtype);
    }
    const auto [type, index] = dlpack_device(array.device);
    exported->managed.tensor = {exported_address(array), {type, index},          array.rank,
                                to_dlpack(array.dtype),  exported->shape.data(), exported->strides.data()};
    exported->managed.context = exported.get();
    exported->managed.deleter = Export<Managed>::release;
    nb::object capsule =
        checked(PyCapsule_New(&exported->managed, Managed::capsule, Export<Managed>::release_unless_taken));
    nb::handle(exported.release()->image).inc_ref();
    return capsule;
}

/// The device that the consumer asks for.
Device wanted_device(Device own, std::optional<Pair> asked, std::optional<bool> copy) {
    if (!asked || *asked == dlpack_device(own)) {
        return own;
    }
    const auto [type, index] = *asked;
    const Device device = type == nb::device::cuda::value ? Device::cuda(index) : Device::cpu();
    if (*asked != dlpack_device(device) || index < 0) {
        throw nb::buffer_error(
            fmt::format("an image cannot be exported to DLPack device ({}, {})", type, index).c_str());
    }
    if (copy == false) {
        throw nb::buffer_error("the image is on another device, so it cannot be exported with copy=False");
    }
    return device;
}

Any export_dlpack(Self self, std::optional<std::intptr_t> stream, std::optional<Pair> max_version,
                  std::optional<Pair> dl_device, std::optional<bool> copy) {
    const Device device = wanted_device(self.p->array.device, dl_device, copy);
    if (stream && *stream != dlpack::no_stream && (*stream < 0 || !device.is_cuda())) {
        Argument{"__dlpack__", "stream"}.bad_value("is {}, which names no stream on {}", *stream, name_of(device));
    }
    const bool copies = copy == true || device != self.p->array.device;
    const nb::object exported = copies ? copy_to(self.h, device, nb::none()) : nb::borrow(self.h);
    const auto& image = nb::cast<const OwnedArray&>(exported);
    settle(image);
    if (device.is_cuda() && stream != dlpack::no_stream) {
        // The image does not remember the consumer's stream, which may be destroyed before it is.
        const Stream consumer = wrap_stream(stream.value_or(0), device);
        if (consumer.native() != image.home.stream.native()) {
            consumer.wait_for(image.home.stream);
        }
    }
    if (max_version && max_version->first >= 1) {
        return {
            make_capsule(exported, dlpack::Managed{.version{}, .flags = copies ? dlpack::copied_flag : 0, .tensor{}})};
    }
    return {make_capsule(exported, dlpack::LegacyManaged{})};
}

/// What NumPy's array interface and CUDA's share.
nb::dict interface_of(const OwnedArray& image, const void* data) {
    settle(image);
    const Array& array = image.array;
    const int bytes = size_of(array.dtype);
    nb::dict interface;
    interface["version"] = 3;
    interface["shape"] = array.shape_tuple();
    interface["typestr"] = fmt::format("{}{}{}", bytes == 1 ? '|' : '<', kind_of(array.dtype), bytes).c_str();
    interface["data"] = nb::make_tuple(reinterpret_cast<std::uintptr_t>(data), false);
    interface["strides"] = nb::none();
    return interface;
}

Interface cuda_interface(const OwnedArray& image) {
    if (!image.array.device.is_cuda()) {
        throw nb::attribute_error("an image on the cpu has no __cuda_array_interface__");
    }
    nb::dict interface = interface_of(image, exported_address(image.array));
    interface["stream"] = protocol_handle(image.home.stream);
    return {interface};
}

/// NumPy reads this and not DLPack, by which its earlier releases give read-only arrays, and no bools.
Interface host_interface(const OwnedArray& image) {
    if (image.array.device.is_cuda() || image.array.dtype == DType::bf16) {
        throw nb::attribute_error("an image on a GPU, or of bfloat16, has no __array_interface__");
    }
    return {interface_of(image, image.array.data)};
}

/// NumPy calls this only where there is no `host_interface`.
Any as_numpy(Self self, const nb::args& options, const nb::kwargs& keywords) {
    const Argument argument{"asarray", "the image"};
    if (self.p->array.device.is_cuda()) {
        argument.bad_type("is on {}; download it with its .numpy()", name_of(self.p->array.device));
    }
    if (self.p->array.dtype == DType::bf16) {
        argument.bad_type(R"(is bfloat16, which NumPy lacks; pass pixfuse.cast(image, "float32"))");
    }
    return {nb::module_::import_("numpy").attr("asarray")(self.h, *options, **keywords)};
}

}  // namespace

void bind_exports(nb::class_<OwnedArray>& image) {
    image
        .def("__dlpack__", &export_dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
             "dl_device"_a = nb::none(), "copy"_a = nb::none())
        .def("__dlpack_device__", [](const OwnedArray& self) { return dlpack_device(self.array.device); })
        .def_prop_ro("__cuda_array_interface__", &cuda_interface)
        .def_prop_ro("__array_interface__", &host_interface)
        .def("__array__", &as_numpy);
}

}  // namespace pixfuse::python
