#include "arrays/ordering.hpp"

#include "arrays/owned_array.hpp"

namespace pixfuse::python {
namespace {

/// The first framework that has a current stream and can also allocate on it.
const Framework* leader_of(Device device, std::span<BorrowedArray* const> borrowed_arrays) {
    for (const BorrowedArray* borrowed : borrowed_arrays) {
        const Framework* framework = borrowed->framework;
        if (device.is_cuda() && borrowed->array.device == device && framework->allocates() &&
            framework->has_current_stream()) {
            return framework;
        }
    }
    return nullptr;
}

/// A framework's tracer cannot see the work, so its graph would leave that out.
void refuse_tracers(const char* operation, std::span<BorrowedArray* const> borrowed_arrays) {
    const Framework* without_modes = nullptr;
    for (const BorrowedArray* borrowed : borrowed_arrays) {
        const Framework* framework = borrowed->framework;
        if (framework != without_modes && framework->has_modes()) {
            framework->check_modes(operation, borrowed->object);
        } else {
            without_modes = framework;
        }
    }
}

StreamHandle choose(Device device, std::span<BorrowedArray* const> borrowed_arrays) {
    if (const Framework* leader = leader_of(device, borrowed_arrays)) {
        return leader->current_stream(device);
    }
    for (const BorrowedArray* borrowed : borrowed_arrays) {
        if (borrowed->array.device == device && borrowed->owned != nullptr) {
            return borrowed->owned->home;
        }
    }
    return default_stream(device);
}

}  // namespace

Ordering::Ordering(const char* operation, Device device, std::span<BorrowedArray* const> borrowed_arrays,
                   nb::handle stream)
    : stream_handle_(stream.is_none() ? choose(device, borrowed_arrays) : read_stream(stream, device, operation)) {
    refuse_tracers(operation, borrowed_arrays);
    if (!device.is_cuda()) {
        return;
    }
    const Framework* tied = stream.is_none() ? leader_of(device, borrowed_arrays) : nullptr;
    for (const BorrowedArray* borrowed : borrowed_arrays) {
        if (borrowed->owned != nullptr) {
            borrowed->owned->retain(stream_handle_);
        } else if (borrowed->array.device == device && borrowed->framework != tied) {
            const std::optional<StreamHandle> home = borrowed->home();
            // A producer with no stream of its own was asked to order its writes before the default stream.
            tie(home ? home->stream : default_stream(device).stream);
            host_waits_ = host_waits_ || !home;
        }
    }
}

void Ordering::tie(const Stream& stream) {
    const auto same = [&](const Stream& other) { return other.native() == stream.native(); };
    if (!same(stream_handle_.stream) && std::none_of(others_.begin(), others_.end(), same)) {
        others_.push_back(stream);
    }
}

Pixels pixels_of(const BorrowedArray& borrowed, const AnyView& view) {
    Pixels pixels = borrowed.owned != nullptr ? Pixels(borrowed.owned->storage) : Pixels(view);
    pixels.view = view;
    return pixels;
}

}  // namespace pixfuse::python
