#pragma once

#include "options.hpp"

namespace bench {

/// Lets bench/run.py time the C++ interface in turns with contenders in Python, on the same data. It first writes a
/// line of JSON with the cases, sizes and machine, and then answers each line of its input:
///
///     load CASE SIZE     by index: a line of JSON that describes the inputs and pixfuse's results, then their bytes
///     threads COUNT      the count now in use
///     pixfuse CALLS      seconds a call, over one round
///     floor CALLS        the same for the floor, or nan
void serve(const Options& options);

}  // namespace bench
