#pragma once

#include "method.hpp"

namespace bench {

/// A call that only moves the workload's bytes: it reads as many as the inputs hold, and writes the outputs.
/// Empty for a GPU, in a build without the CUDA toolkit.
Call floor_of(const px::Stream& stream, const Workload& workload);

/// The launch of an empty kernel. Empty in a build without the CUDA toolkit.
Call bare_launch(const px::Stream& stream);

}  // namespace bench
