#pragma once

#include <vector>

#include "arrays/array.hpp"
#include "arrays/streams.hpp"
#include "pixfuse/image.hpp"

namespace pixfuse::python {

/// `pixfuse.Image`: a row-major array in pixfuse's own memory.
struct OwnedArray {
    /// Uninitialised memory with the dtype and shape of `like`, on the stream's device, or page-locked for it.
    OwnedArray(const Array& like, const StreamHandle& stream_handle, bool pinned = false);

    /// Keeps a framework's stream alive, since the memory's release may be ordered on it.
    void retain(const StreamHandle& stream_handle);

    Array array;
    StreamHandle home;  ///< The default stream for work on it.
    std::vector<StreamHandle> foreign_streams;
    Image storage;  ///< Declared last, so that it is destroyed before the streams.
};

/// Gives `pixfuse.Image` DLPack, and CUDA's and NumPy's array interfaces.
void bind_exports(nb::class_<OwnedArray>& image);

/// A copy of any array, as a `pixfuse.Image`.
nb::object copy_to(nb::handle array, Device device, nb::handle stream);

}  // namespace pixfuse::python
