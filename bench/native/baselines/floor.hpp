#pragma once

#include "timing/method.hpp"

namespace bench {

/// A call that only moves bytes: it reads them from `Frame::floor_source`, and writes them to the outputs.
/// Empty for a GPU, in a build without the CUDA toolkit.
Call floor_of(const px::Stream& stream, std::int64_t read, std::int64_t written);

/// The launch of an empty kernel. Empty in a build without the CUDA toolkit.
Call bare_launch(const px::Stream& stream);

}  // namespace bench
