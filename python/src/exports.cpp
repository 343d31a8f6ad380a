// How other libraries read a pixfuse.Image.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>

#include <memory>

#include "dtypes.hpp"
#include "gil.hpp"
#include "owned_array.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

using Self = nb::pointer_and_handle<OwnedArray>;
using Pair = std::pair<int, int>;

Pair dlpack_device(Device device) {
    return {device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value, device.index};
}

/// Orders the image's own stream after all of its earlier uses.
void settle(const OwnedArray& image) {
    const WithoutGil release;
    static_cast<void>(image.storage.view(image.home.stream));
}

template <class Managed>
struct Export {
    Managed managed;
    Extents shape;
    Extents strides;
    PyObject* image;

    /// The consumer calls this from any thread, perhaps after the interpreter has gone.
    static void release(Managed* managed) {
        const std::unique_ptr<Export> self(static_cast<Export*>(managed->context));
        if (nb::is_alive()) {
            const nb::gil_scoped_acquire acquire;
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
    exported->managed.tensor = {array.data,
                                {type, index},
                                array.rank,
                                to_dlpack(array.dtype),
                                exported->shape.data(),
                                exported->strides.data()};
    exported->managed.context = exported.get();
    exported->managed.deleter = Export<Managed>::release;
    nb::object capsule =
        checked(PyCapsule_New(&exported->managed, Managed::capsule, Export<Managed>::release_unless_taken));
    nb::handle(exported.release()->image).inc_ref();
    return capsule;
}

Any export_dlpack(Self self, std::optional<std::intptr_t> stream, std::optional<Pair> max_version,
                  std::optional<Pair> dl_device, std::optional<bool> copy) {
    Device device = self.p->array.device;
    if (dl_device && *dl_device != dlpack_device(device)) {
        device = dl_device->first == nb::device::cuda::value ? Device::cuda(dl_device->second) : Device::cpu();
        if (*dl_device != dlpack_device(device) || copy == false) {
            throw nb::buffer_error("the image is on another device; copy it with pixfuse.to_device");
        }
    }
    const bool copies = copy == true || device != self.p->array.device;
    const nb::object exported = copies ? copy_to(self.h, device, nb::none()) : nb::borrow(self.h);
    const auto& image = nb::cast<const OwnedArray&>(exported);
    settle(image);
    if (device.is_cuda() && stream != -1) {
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

Annotated<"dict[str, typing.Any]"> cuda_interface(const OwnedArray& image) {
    const Array& array = image.array;
    if (!array.device.is_cuda()) {
        throw nb::attribute_error("an image on the cpu has no __cuda_array_interface__");
    }
    settle(image);
    const int bytes = size_of(array.dtype);
    nb::dict interface;
    interface["version"] = 3;
    interface["shape"] = array.shape_tuple();
    interface["typestr"] = fmt::format("{}{}{}", bytes == 1 ? '|' : '<', kind_of(array.dtype), bytes).c_str();
    interface["data"] = nb::make_tuple(reinterpret_cast<std::uintptr_t>(array.data), false);
    interface["strides"] = nb::none();
    interface["stream"] = protocol_handle(image.home.stream);
    return {interface};
}

Any as_numpy(Self self, const Any& dtype, std::optional<bool> copy) {
    if (self.p->array.device.is_cuda()) {
        Argument{"asarray", "the image"}.bad_type("is on {}; download it with its .numpy()",
                                                  name_of(self.p->array.device));
    }
    const nb::object array = self.h.attr("numpy")();
    return {nb::module_::import_("numpy").attr(copy == true ? "array" : "asarray")(array, dtype.object)};
}

}  // namespace

void bind_exports(nb::class_<OwnedArray>& image) {
    image
        .def("__dlpack__", &export_dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
             "dl_device"_a = nb::none(), "copy"_a = nb::none())
        .def("__dlpack_device__", [](const OwnedArray& self) { return dlpack_device(self.array.device); })
        .def_prop_ro("__cuda_array_interface__", &cuda_interface)
        .def("__array__", &as_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none());
}

}  // namespace pixfuse::python
