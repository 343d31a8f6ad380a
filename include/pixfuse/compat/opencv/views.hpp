#pragma once

// OpenCV's matrices as pixfuse's views, and its depths as dtypes.

#include <algorithm>
#include <array>
#include <opencv2/core.hpp>
#include <opencv2/core/cuda.hpp>

#include "pixfuse/compat/opencv/errors.hpp"
#include "pixfuse/compat/opencv/stream.hpp"
#include "pixfuse/image.hpp"

namespace pixfuse::cvcompat {
namespace detail {

/// By depth. Those after f16 came with OpenCV 5.
inline constexpr std::array dtypes{DType::u8,  DType::s8,  DType::u16, DType::s16,  DType::s32,
                                   DType::f32, DType::f64, DType::f16, DType::bf16, DType::boolean,
                                   DType::u64, DType::s64, DType::u32};

/// The dtype of a depth, or of a type's depth.
inline DType dtype_for(int type) {
    const auto depth = static_cast<std::size_t>(CV_MAT_DEPTH(type));
    if (depth >= dtypes.size()) {
        throw InvalidArgument(cv::format("[type] there is no depth %zu", depth));
    }
    return dtypes[depth];
}

inline int type_for(DType dtype, int channels) {
    return CV_MAKETYPE(static_cast<int>(std::find(dtypes.begin(), dtypes.end(), dtype) - dtypes.begin()), channels);
}

inline int type_of(const Image& image) { return type_for(image.dtype(), image.channels()); }

inline cv::Size extent_of(const Shape& shape) {
    return {static_cast<int>(shape.width), static_cast<int>(shape.height)};
}

inline std::string describe(const Image& image) { return describe(extent_of(image.shape()), type_of(image)); }

/// Any matrix with OpenCV's public fields.
template <class Matrix>
AnyView view_of(const Matrix& matrix, Device device) {
    if (matrix.rows < 0) {
        throw InvalidArgument("[view] the matrix must have 2 dimensions, but it has more");
    }
    const std::size_t pitch = matrix.rows > 1 ? static_cast<std::size_t>(matrix.step) : 0;
    return AnyView::interleaved(matrix.data, dtype_for(matrix.type()), {matrix.rows, matrix.cols, matrix.channels()},
                                {.device = device, .pitch = static_cast<std::int64_t>(pitch)});
}

/// The same memory with each sample as a pixel of its own.
inline Image as_one_channel(const Image& image) {
    AnyView view = image.view();
    view.shape = {view.shape.height, view.shape.width * view.shape.channels};
    view.strides.pixel = view.strides.channel;
    return image.share(view);
}

}  // namespace detail

/// The pixels of a matrix or of a region, borrowed. As in OpenCV, a const header does not protect them.
inline AnyView view(const cv::Mat& matrix) {
    return detail::translating_errors("view", [&] { return detail::view_of(matrix, Device::cpu()); });
}

/// The same for OpenCV's own device matrix, which does not record the GPU that it is on: by default the
/// current one.
inline AnyView view(const cv::cuda::GpuMat& matrix, int gpu = std::max(getDevice(), 0)) {
    return detail::translating_errors("view", [&] { return detail::view_of(matrix, Device::cuda(gpu)); });
}

}  // namespace pixfuse::cvcompat
