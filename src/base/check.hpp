#pragma once

// Checks that many operations share, so that their messages agree.

#include <cstdint>
#include <string>
#include <string_view>

#include "pixfuse/view.hpp"

namespace pixfuse {

inline constexpr std::int64_t max_side = (std::int64_t{1} << 31) - 1;

/// Far more than any memory holds, and few enough that exact totals fit their types.
inline constexpr std::int64_t max_samples = std::int64_t{1} << 46;

/// "480 x 640 x 3", with the batch in front if it is not 1.
std::string describe(const Shape& shape);

void check_shape(std::string_view operation, const Shape& shape);

/// The shape, the pointer and the alignment.
void check_view(std::string_view operation, const AnyView& view);

/// As `check_view`, and that it is writable and does not overlap itself.
void check_output(std::string_view operation, const AnyView& view);

}  // namespace pixfuse
