#pragma once

// Windows by their definitions: every sample of every window, in long double.

#include <optional>

#include "pixfuse/quality.hpp"
#include "pixfuse/windows.hpp"
#include "support/reference/array.hpp"

namespace pixfuse::test::reference {

/// The mean and the deviation of each window, reflected at the borders. Without a `sigma` it is a box.
MeanStd<Array> local_moments(const Array& x, WindowSize window, std::optional<Number> sigma = {});

/// For each channel, with NaN for the windows that leave `mask`, which may be null.
Array ssim_map(const Array& a, const Array& b, const Array* mask, Number range, SsimLike like);

}  // namespace pixfuse::test::reference
