#pragma once

// A stage as CUDA kernels.

#include <memory>

#include "cuda/driver/gpu.hpp"
#include "ir/backend.hpp"

namespace pixfuse::cuda {

/// Tables are filled while earlier work, which may be what writes a uniform load, is still running. Projections have no
/// tiles, and a block of an integral has too few rows for one. A stencil's rows are in registers.
inline constexpr ir::Capabilities capabilities{.byte_table_cost = 10,
                                               .wide_table_cost = 10,
                                               .transposes_coordinates = true,
                                               .window_result_bytes = 48,
                                               .stencil_reach = 8};

/// A kernel for each kind of stage, from the folder of that name. It compiles nothing until it is first run.
std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::MapReduceStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::ProjectionStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::HistogramStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::ScanStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::WindowStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::FootprintStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const Gpu& gpu, const ir::ResizeStage& stage);

}  // namespace pixfuse::cuda
