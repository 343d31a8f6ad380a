#pragma once

// A kernel for each kind of stage, from the folder of that name. It is tied to the instruction set that was in use when
// it was made.

#include <memory>

#include "ir/backend.hpp"

namespace pixfuse::cpu {

std::unique_ptr<ir::Kernel> make_kernel(const ir::MapReduceStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const ir::ProjectionStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const ir::HistogramStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const ir::ScanStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const ir::WindowStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const ir::FootprintStage& stage);
std::unique_ptr<ir::Kernel> make_kernel(const ir::ResizeStage& stage);

}  // namespace pixfuse::cpu
