#pragma once

// Devices and streams as Python names them.

#include <cstdint>

#include "argument.hpp"
#include "pixfuse/stream.hpp"

namespace pixfuse::python {

/// A stream, and the Python object that it is borrowed from, if any. `pixfuse.Stream` is one.
struct StreamHandle {
    Stream stream;
    nb::object owner;
};

/// "cpu", "cuda" or "cuda:N", or anything that prints as one.
Device read_device(nb::handle object, const char* operation);

/// The CPU, or CUDA's default stream: where the frameworks work unless told otherwise, so it needs no ordering with
/// them.
StreamHandle default_stream(Device device);

/// 0 and 1 both name the default stream.
Stream wrap_stream(std::uintptr_t handle, Device device);

/// The number that DLPack and the CUDA array interface give a stream.
std::uintptr_t protocol_handle(const Stream& stream);

/// A `pixfuse.Stream`, a framework's stream or an address, for work on `device`.
StreamHandle read_stream(nb::handle object, Device device, const char* operation);

/// The same, or None for the default one.
StreamHandle stream_or_default(nb::handle object, Device device, const char* operation);

}  // namespace pixfuse::python
