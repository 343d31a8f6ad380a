#include "arrays/streams.hpp"

#include <nanobind/stl/string.h>

#include "arrays/dlpack.hpp"
#include "gil.hpp"
#include "module.hpp"
#include "pixfuse/timer.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

using DeviceName = Annotated<"str">;

nb::object address_of(nb::handle stream) {
    if (const nb::object protocol = nb::getattr(stream, "__cuda_stream__", nb::none()); !protocol.is_none()) {
        return (PyCallable_Check(protocol.ptr()) != 0 ? protocol() : protocol)[1];
    }
    // Releases of PyTorch and CuPy from before the protocol.
    return nb::getattr(stream, "cuda_stream", nb::getattr(stream, "ptr", stream));
}

/// A timer, which keeps a framework's stream alive.
struct StreamTimer {
    StreamHandle stream_handle;
    Timer timer;
};

void bind_timer(nb::module_& module) {
    nb::class_<StreamTimer>(module, "Timer",
                            "Measures a stream's work: with events on a GPU, and the steady clock on the CPU.")
        .def(
            "__init__",
            [](StreamTimer* self, const DeviceName& name, const StreamLike& stream) {
                const Device device = read_device(name.object, "Timer");
                const StreamHandle stream_handle = stream_or_default(stream.object, device, "Timer");
                new (self) StreamTimer{stream_handle, Timer(stream_handle.stream)};
            },
            "device"_a, nb::kw_only(), "stream"_a = nb::none(),
            "Start timing after the work that the stream, or the device's default stream, has been given so far.")
        .def(
            "restart", [](StreamTimer& self) { self.timer.restart(); }, "Start again.")
        .def(
            "elapsed_seconds", [](StreamTimer& self) { return self.timer.elapsed_seconds(); },
            nb::call_guard<WithoutGil>(), "Wait for the work given since the start, and return its time.");
}

}  // namespace

Device read_device(nb::handle object, const char* operation) {
    if (const std::optional<Device> device = device_named(nb::str(object).c_str())) {
        return *device;
    }
    Argument{operation, "device"}.bad_value(R"(is {}; use "cpu", "cuda" or "cuda:N")", show(object));
}

StreamHandle default_stream(Device device) { return {device.is_cuda() ? wrap_stream(0, device) : Stream::cpu(), {}}; }

Stream wrap_stream(std::uintptr_t handle, Device device) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return Stream::wrap(reinterpret_cast<NativeStream>(handle == dlpack::legacy_stream ? 0 : handle), device.index);
}

std::uintptr_t protocol_handle(const Stream& stream) {
    return std::max<std::uintptr_t>(reinterpret_cast<std::uintptr_t>(stream.native()), dlpack::legacy_stream);
}

StreamHandle read_stream(nb::handle object, Device device, const char* operation) {
    const Argument argument{operation, "stream"};
    if (nb::isinstance<StreamHandle>(object)) {
        const auto& stream_handle = nb::cast<const StreamHandle&>(object);
        if (stream_handle.stream.device() != device) {
            argument.bad_value("is on {}, but the arrays are on {}", name_of(stream_handle.stream.device()),
                               name_of(device));
        }
        return stream_handle;
    }
    std::uintptr_t handle = 0;
    if (!nb::try_cast(address_of(object), handle, false) || PyBool_Check(object.ptr())) {
        argument.bad_type("must be a stream of pixfuse, PyTorch or CuPy, or the address of one, but is {}",
                          show(object));
    }
    if (!device.is_cuda()) {
        argument.bad_value("is a CUDA stream, but the arrays are on the cpu; move them to the GPU, or leave it out");
    }
    return {wrap_stream(handle, device), nb::borrow(object)};
}

StreamHandle stream_or_default(nb::handle object, Device device, const char* operation) {
    return object.is_none() ? default_stream(device) : read_stream(object, device, operation);
}

void bind_streams(nb::module_& module) {
    nb::class_<StreamHandle>(module, "Stream", "A queue of work on one device. Pass it to any function as `stream=`.")
        .def(
            "__init__",
            [](StreamHandle* self, const DeviceName& name) {
                const Device device = read_device(name.object, "Stream");
                new (self) StreamHandle{device.is_cuda() ? Stream::cuda(device.index) : Stream::cpu(), {}};
            },
            "device"_a = "cuda", "A new non-blocking CUDA stream, or the CPU's.")
        .def_prop_ro("device", [](const StreamHandle& self) { return name_of(self.stream.device()); })
        .def(
            "synchronize", [](const StreamHandle& self) { self.stream.synchronize(); }, nb::call_guard<WithoutGil>(),
            "Block until all work given to the stream is done.")
        .def(
            "wait_for",
            [](const StreamHandle& self, const StreamLike& other) {
                const StreamHandle earlier = read_stream(other.object, self.stream.device(), "wait_for");
                const WithoutGil release;
                self.stream.wait_for(earlier.stream);
            },
            "other"_a, "Make later work on this stream wait for all that `other` has been given so far.")
        .def("__cuda_stream__",
             [](const StreamHandle& self) -> nb::typed<nb::tuple, int, int> {
                 if (!self.stream.device().is_cuda()) {
                     throw nb::type_error("the CPU's stream is no CUDA stream");
                 }
                 return nb::make_tuple(0, reinterpret_cast<std::uintptr_t>(self.stream.native()));
             })
        .def("__repr__", [](const StreamHandle& self) {
            return fmt::format("<pixfuse.Stream on {}>", name_of(self.stream.device()));
        });
    bind_timer(module);
}

}  // namespace pixfuse::python
