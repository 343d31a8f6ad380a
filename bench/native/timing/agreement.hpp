#pragma once

#include "timing/pool.hpp"

namespace bench {

/// A dense copy on the CPU.
px::Image download(const px::Stream& stream, const px::AnyView& view);

/// How far two results may be apart.
struct Tolerance {
    double relative = 0;  ///< Of a float's size or 1, whichever is more.
    int levels = 0;       ///< For integers.
    int margin = 0;       ///< The pixels at each edge that are not compared, where border rules differ.
};

/// Throws, naming the first sample that differs, unless each of `theirs` agrees with the result at its index in `ours`.
/// Results of more than 9 million samples are compared on evenly spaced rows.
void require_agreement(const px::Stream& stream, Views ours, Views theirs, Tolerance tolerance);

/// The same against pixfuse on the CPU, which also covers the results that no peer gives.
void require_agreement_with_cpu(const px::Stream& stream, const Case& test, Views inputs, Views ours,
                                double f64_tolerance = 1e-10);

}  // namespace bench
