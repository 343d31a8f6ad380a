#pragma once

// The shape, the generated members and the grid of traversal.cuh.

#include <string>

#include "cuda/launch/tuning.hpp"

namespace pixfuse::cuda {

/// `cost` is that of the prologue and what takes its values.
Tuning tune_stencil(const ir::Stage& stage, std::span<const ir::Store> stores, const Cost& cost, Variant variant);

/// `Buffers`, the phases, and the constants that the traversal reads.
std::string stencil_members(const ir::Stage& stage, const Tuning& tuning);

/// Whether rows of this width need `Variant::narrow_image`.
bool is_too_narrow(const ir::Stencil& stencil, const Tuning& wide, std::int64_t width);

/// How many threads an image should have, if the GPU holds `resident` of them for it.
std::int64_t stencil_threads(const ir::Stencil& stencil, const Tuning& tuning, const gpu::Geometry& geometry,
                             std::int64_t resident);

/// Cuts the image into as many bands as `threads` can take at once.
void cut_into_bands(const ir::Stencil& stencil, const Tuning& tuning, std::int64_t threads, gpu::Geometry& geometry);

}  // namespace pixfuse::cuda
