#pragma once

// Whether views share memory. The answers err towards yes, for layouts that slicing cannot make.

#include <span>
#include <vector>

#include "pixfuse/view.hpp"

namespace pixfuse {

bool overlaps_itself(const AnyView& view);

/// Knows that side-by-side crops, and different channels of one image, are apart.
bool may_overlap(const AnyView& a, const AnyView& b);

/// For each view, whether no other reaches between its first byte and its last. It takes one sort, not every pair.
std::vector<bool> stand_alone(std::span<const AnyView> views);

/// Whether each sample of one view is the very bytes of the same sample of the other.
bool coincide(const AnyView& a, const AnyView& b);

}  // namespace pixfuse
