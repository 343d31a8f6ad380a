#include "arrays/ordering.hpp"

#include "arrays/owned_array.hpp"

namespace pixfuse::python {
namespace {

/// The first framework that has a current stream and can also allocate on it.
const Framework* leader_of(Device device, std::span<Source* const> sources) {
    for (const Source* source : sources) {
        const Framework* framework = source->framework;
        if (device.is_cuda() && source->array.device == device && framework->allocates() &&
            framework->has_current_stream()) {
            return framework;
        }
    }
    return nullptr;
}

/// A framework's tracer cannot see the work, so its graph would leave that out.
void refuse_tracers(const char* operation, std::span<Source* const> sources) {
    const Framework* without_modes = nullptr;
    for (const Source* source : sources) {
        const Framework* framework = source->framework;
        if (framework != without_modes && framework->has_modes()) {
            framework->check_modes(operation, source->object);
        } else {
            without_modes = framework;
        }
    }
}

Lane choose(Device device, std::span<Source* const> sources) {
    if (const Framework* leader = leader_of(device, sources)) {
        return leader->current_stream(device);
    }
    for (const Source* source : sources) {
        if (source->array.device == device && source->owned != nullptr) {
            return source->owned->home;
        }
    }
    return default_stream(device);
}

}  // namespace

Ordering::Ordering(const char* operation, Device device, std::span<Source* const> sources, nb::handle stream)
    : lane_(stream.is_none() ? choose(device, sources) : read_stream(stream, device, operation)) {
    refuse_tracers(operation, sources);
    if (!device.is_cuda()) {
        return;
    }
    const Framework* tied = stream.is_none() ? leader_of(device, sources) : nullptr;
    for (const Source* source : sources) {
        if (source->owned != nullptr) {
            source->owned->retain(lane_);
        } else if (source->array.device == device && source->framework != tied) {
            const std::optional<Lane> home = source->home();
            // A producer with no stream of its own was asked to order its writes before the default stream.
            tie(home ? home->stream : default_stream(device).stream);
            host_waits_ = host_waits_ || !home;
        }
    }
}

void Ordering::tie(const Stream& stream) {
    const auto same = [&](const Stream& other) { return other.native() == stream.native(); };
    if (!same(lane_.stream) && std::none_of(others_.begin(), others_.end(), same)) {
        others_.push_back(stream);
    }
}

Pixels pixels_of(const Source& source, const AnyView& view) {
    Pixels pixels = source.owned != nullptr ? Pixels(source.owned->storage) : Pixels(view);
    pixels.view = view;
    return pixels;
}

}  // namespace pixfuse::python
