#pragma once

#include <span>
#include <vector>

#include "arrays/borrowed_array.hpp"
#include "gil.hpp"
#include "pixfuse/image.hpp"

namespace pixfuse::python {

/// Chooses the stream of one call, and ties it to the streams of the arrays involved.
///
/// A framework writes its arrays, and reuses their memory, in the order of its current stream. Work on any other
/// stream therefore starts after that one, which in turn waits for the work. Where a producer has no such stream, as
/// JAX has none, the host waits instead. The engine orders `pixfuse.Image`s itself.
class Ordering {
public:
    /// `stream` is the caller's choice, or None. Arrays on other devices are ignored. It throws if an array's framework
    /// is tracing, since the traced graph would lack this work.
    Ordering(const char* operation, Device device, std::span<BorrowedArray* const> borrowed_arrays, nb::handle stream);

    [[nodiscard]] const StreamHandle& stream_handle() const { return stream_handle_; }

    /// Calls `work` with the stream, and without the GIL.
    template <class Work>
    void run(const Work& work) const {
        const WithoutGil release;
        for (const Stream& other : others_) {
            stream_handle_.stream.wait_for(other);
        }
        work(stream_handle_.stream);
        for (const Stream& other : others_) {
            other.wait_for(stream_handle_.stream);
        }
        if (host_waits_) {
            stream_handle_.stream.synchronize();
        }
    }

private:
    void tie(const Stream& stream);

    StreamHandle stream_handle_;
    std::vector<Stream> others_;
    bool host_waits_ = false;
};

/// A view of a borrowed array, in the form that the engine takes for an output.
Pixels pixels_of(const BorrowedArray& borrowed, const AnyView& view);

}  // namespace pixfuse::python
