#pragma once

// Layouts that are worked out before their memory exists.

#include <cstddef>

#include "pixfuse/view.hpp"

namespace pixfuse::detail {

/// An aligned address that stands in for memory to come. It is never read or written.
inline std::byte* placeholder() {
    alignas(256) static std::byte nothing;
    return &nothing;
}

/// An interleaved view of the placeholder.
inline AnyView unplaced(DType dtype, const Shape& shape, const MemoryOptions& options) {
    return AnyView::interleaved(placeholder(), dtype, shape, options);
}

/// The memory that an interleaved view needs.
inline std::size_t bytes_of(const AnyView& view) { return view.strides.batch * view.shape.batch; }

}  // namespace pixfuse::detail
