#pragma once

// cv::cuda's arithmetic for an OpenCV 4 or 5 that was built without CUDA. Write `pixfuse::cvcompat` where a program has
// `cv::cuda`, and link pixfuse::pixfuse and opencv_core. docs/guides/migration.md lists every difference.

#include "pixfuse/compat/opencv/arithmetic.hpp"
#include "pixfuse/compat/opencv/bitwise.hpp"
#include "pixfuse/compat/opencv/copies.hpp"
#include "pixfuse/compat/opencv/extremes.hpp"
#include "pixfuse/compat/opencv/gpu_mat.hpp"
#include "pixfuse/compat/opencv/integral.hpp"
#include "pixfuse/compat/opencv/layout.hpp"
#include "pixfuse/compat/opencv/norms.hpp"
#include "pixfuse/compat/opencv/stream.hpp"
#include "pixfuse/compat/opencv/totals.hpp"
#include "pixfuse/compat/opencv/views.hpp"
