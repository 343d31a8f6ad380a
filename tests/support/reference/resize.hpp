#pragma once

// Each library's resize as plain loops, written from its rules and sharing nothing with the back ends.

#include "pixfuse/resize.hpp"
#include "support/reference/array.hpp"

namespace pixfuse::test {

/// Every filter that some library has.
std::vector<ResizeOptions> all_resize_options();
std::vector<std::string> resize_option_names();

/// Exact for nearest, and for u8 like Pillow or OpenCV. Otherwise it allows for rounding in floats.
Array resized(const Array& x, Size size, const ResizeOptions& options);

}  // namespace pixfuse::test
