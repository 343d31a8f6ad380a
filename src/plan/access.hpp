#pragma once

// Sorts strides into the few patterns that kernels are specialised for.

#include "graph/node.hpp"
#include "ir/stage.hpp"

namespace pixfuse::plan {

/// The view with strides that its shape makes irrelevant set to the most regular values. An axis of one image repeats.
ir::Plane plane_of(const AnyView& view);

/// `plane` comes from `plane_of`.
ir::Access access_of(const ir::Plane& plane, DType dtype, const Shape& shape);

/// The same two for a load.
ir::Plane plane_of(const graph::Source& source, graph::Extent extent);
ir::Access access_of(const ir::Plane& plane, const graph::Source& source);

/// Channels in order, with nothing between them or between pixels.
ir::Access packed_access(DType dtype, int channels);

/// The dtype whose bits a kernel moves for a load or a store of `dtype`.
constexpr DType stored_as(DType dtype) { return dtype == DType::u64 ? DType::s64 : dtype; }
constexpr DType loaded_as(DType dtype) { return dtype == DType::boolean ? DType::u8 : stored_as(dtype); }

}  // namespace pixfuse::plan
