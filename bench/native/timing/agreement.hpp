#pragma once

#include "timing/pool.hpp"

namespace bench {

/// A dense copy on the CPU.
px::Image download(const px::Stream& stream, const px::AnyView& view);

/// Throws, naming the first sample that differs, unless each of `theirs` equals the result at its index in `ours`.
/// Integers must be equal, and floats within `tolerance` times their size or 1, whichever is more. Results of
/// more than 9 million samples are compared on evenly spaced rows.
void require_agreement(const px::Stream& stream, Views ours, Views theirs, double tolerance);

/// The same against pixfuse on the CPU, which also covers the results that no peer gives.
void require_agreement_with_cpu(const px::Stream& stream, const Case& test, Views inputs, Views ours,
                                double f64_tolerance = 1e-10);

}  // namespace bench
