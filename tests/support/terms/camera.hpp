#pragma once

// Random camera frames, with what they must decode to.

#include <functional>

#include "pixfuse/camera.hpp"
#include "support/random.hpp"
#include "support/terms/term.hpp"

namespace pixfuse::test {

/// Puts a plane on the device.
using Upload = std::function<Term(const Array&)>;

Term random_yuv(const Upload& upload, Random& random, YuvFormat format, YuvMatrix matrix, YuvRange range, Shape shape);
Term random_packed(const Upload& upload, Random& random, PackedFormat format, Shape shape);

}  // namespace pixfuse::test
