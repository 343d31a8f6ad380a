#pragma once

// The whole library, except files (pixfuse/io.hpp), which need libvips.

#include "pixfuse/camera.hpp"
#include "pixfuse/device.hpp"
#include "pixfuse/dtype.hpp"
#include "pixfuse/error.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/expr.hpp"
#include "pixfuse/image.hpp"
#include "pixfuse/integral.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/normalize.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/prepare.hpp"
#include "pixfuse/quality.hpp"
#include "pixfuse/resize.hpp"
#include "pixfuse/statistics.hpp"
#include "pixfuse/stream.hpp"
#include "pixfuse/tensor.hpp"
#include "pixfuse/timer.hpp"
#include "pixfuse/view.hpp"
#include "pixfuse/windows.hpp"
