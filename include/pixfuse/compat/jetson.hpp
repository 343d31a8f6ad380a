#pragma once

// jetson-inference's tensorConvert.h: include this in its place, and link pixfuse::pixfuse.
//
// Each function samples a packed RGB or RGBA image of u8 or f32 to the nearest pixel, as torch does, and writes three
// f32 planes. The BGR forms swap first, so means and deviations are in the order of the planes. Calls are asynchronous.
// They return cudaErrorInvalidDevicePointer for a null pointer, and cudaErrorInvalidValue for a bad size or format.

#include <dlfcn.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <optional>
#include <string>

#include "pixfuse/compat/jetson/types.hpp"
#include "pixfuse/error.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/layout.hpp"
#include "pixfuse/pointwise.hpp"
#include "pixfuse/resize.hpp"

namespace pixfuse::jetson {
namespace detail {

inline thread_local std::optional<Device> chosen_device;
inline thread_local std::string failure;

/// Falls back to the CPU only if there is no driver, since only then are the pointers certain to be host memory.
inline Device usual_device() {
    static const bool has_driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != nullptr;
    return has_driver ? Device::cuda(current_cuda_device()) : Device::cpu();
}

struct Conversion {
    const void* input;
    imageFormat format;
    std::size_t input_width, input_height;
    float* output;
    std::size_t output_width, output_height;
    cudaStream_t stream;
    ColorOrder order;
    std::size_t plane_floats = 0;
};

/// Clamps a size instead of wrapping it, so that one that is too large is still refused.
inline std::int64_t bounded(std::size_t count) {
    return static_cast<std::int64_t>(std::min(count, std::size_t{1} << 58));
}

inline Expr sample(const Conversion& job, Device device) {
    const bool floats = job.format == IMAGE_RGB32F || job.format == IMAGE_RGBA32F;
    const bool alpha = job.format == IMAGE_RGBA8 || job.format == IMAGE_RGBA32F;
    if (!floats && !alpha && job.format != IMAGE_RGB8) {
        throw InvalidArgument("[tensor] the format must be rgb8, rgba8, rgb32f or rgba32f, not number " +
                              std::to_string(job.format));
    }
    const Shape shape{bounded(job.input_height), bounded(job.input_width), alpha ? 4 : 3};
    AnyView colours =
        AnyView::interleaved(job.input, floats ? DType::f32 : DType::u8, shape, {.device = device}).channel(0, 3);
    if (job.order == ColorOrder::bgr) {
        colours.data = colours.channel(2).data;
        colours.strides.channel = -colours.strides.channel;
    }
    return resize(colours, {bounded(job.output_height), bounded(job.output_width)},
                  {.filter = Filter::nearest, .like = Like::torch});
}

inline Expr by_plane(const float3& values) { return merge({values.x, values.y, values.z}); }

/// One rounding, as nvcc compiles jetson's kernels.
inline Expr into_range(const Expr& x, const float2& range) { return fma(x, (range.y - range.x) / 255.0F, range.x); }

inline cudaError_t failed(cudaError_t code, const char* message) {
    failure = message;
    return code;
}

template <class Scale>
cudaError_t convert(const Conversion& job, const Scale& scale) {
    if (job.input == nullptr || job.output == nullptr) {
        return failed(cudaErrorInvalidDevicePointer, "[tensor] the input or the output is null");
    }
    try {
        const Device device = chosen_device ? *chosen_device : usual_device();
        const Expr tensor = scale(sample(job, device));
        AnyView planes = AnyView::planar(job.output, DType::f32, tensor.shape(), {.device = device});
        if (job.plane_floats != 0) {
            planes.strides.channel = bounded(job.plane_floats) * size_of(DType::f32);
        }
        eval_into(device.is_cuda() ? Stream::wrap(job.stream, device.index) : Stream::cpu(), planes, tensor);
        return cudaSuccess;
    } catch (const InvalidArgument& error) {
        return failed(cudaErrorInvalidValue, error.what());
    } catch (const OutOfMemory& error) {
        return failed(cudaErrorMemoryAllocation, error.what());
    } catch (const std::bad_alloc& error) {
        return failed(cudaErrorMemoryAllocation, error.what());
    } catch (const Error& error) {
        return failed(cudaErrorUnknown, error.what());
    }
}

inline cudaError_t mean(const Conversion& job, const float3& means) {
    return convert(job, [&](const Expr& x) { return x - by_plane(means); });
}

inline cudaError_t norm(const Conversion& job, const float2& range) {
    return convert(job, [&](const Expr& x) { return into_range(x, range); });
}

inline cudaError_t norm_mean(const Conversion& job, const float2& range, const float3& means,
                             const float3& deviations) {
    return convert(job, [&](const Expr& x) { return (into_range(x, range) - by_plane(means)) / by_plane(deviations); });
}

}  // namespace detail

/// Where this thread's pointers and streams are. By default CUDA's current GPU, or the CPU on a machine with no
/// NVIDIA driver.
inline void set_device(Device device) { detail::chosen_device = device; }

/// The cause of this thread's last error.
inline const std::string& last_error() { return detail::failure; }

/// `x - mean`.
inline cudaError_t cudaTensorMeanRGB(void* input, imageFormat format, std::size_t input_width, std::size_t input_height,
                                     float* output, std::size_t output_width, std::size_t output_height,
                                     const float3& mean, cudaStream_t stream) {
    return detail::mean(
        {input, format, input_width, input_height, output, output_width, output_height, stream, ColorOrder::rgb}, mean);
}

inline cudaError_t cudaTensorMeanBGR(void* input, imageFormat format, std::size_t input_width, std::size_t input_height,
                                     float* output, std::size_t output_width, std::size_t output_height,
                                     const float3& mean, cudaStream_t stream) {
    return detail::mean(
        {input, format, input_width, input_height, output, output_width, output_height, stream, ColorOrder::bgr}, mean);
}

/// Maps 0 to `range.x` and 255 to `range.y`, for floats too.
inline cudaError_t cudaTensorNormRGB(void* input, imageFormat format, std::size_t input_width, std::size_t input_height,
                                     float* output, std::size_t output_width, std::size_t output_height,
                                     const float2& range, cudaStream_t stream) {
    return detail::norm(
        {input, format, input_width, input_height, output, output_width, output_height, stream, ColorOrder::rgb},
        range);
}

inline cudaError_t cudaTensorNormBGR(void* input, imageFormat format, std::size_t input_width, std::size_t input_height,
                                     float* output, std::size_t output_width, std::size_t output_height,
                                     const float2& range, cudaStream_t stream) {
    return detail::norm(
        {input, format, input_width, input_height, output, output_width, output_height, stream, ColorOrder::bgr},
        range);
}

/// Maps to `range`, and then gives `(x - mean) / deviation`. `channel_stride` is the floats from one plane to the
/// next, or 0 for no gap.
inline cudaError_t cudaTensorNormMeanRGB(void* input, imageFormat format, std::size_t input_width,
                                         std::size_t input_height, float* output, std::size_t output_width,
                                         std::size_t output_height, const float2& range, const float3& mean,
                                         const float3& deviation, cudaStream_t stream, std::size_t channel_stride = 0) {
    return detail::norm_mean({input, format, input_width, input_height, output, output_width, output_height, stream,
                              ColorOrder::rgb, channel_stride},
                             range, mean, deviation);
}

inline cudaError_t cudaTensorNormMeanBGR(void* input, imageFormat format, std::size_t input_width,
                                         std::size_t input_height, float* output, std::size_t output_width,
                                         std::size_t output_height, const float2& range, const float3& mean,
                                         const float3& deviation, cudaStream_t stream, std::size_t channel_stride = 0) {
    return detail::norm_mean({input, format, input_width, input_height, output, output_width, output_height, stream,
                              ColorOrder::bgr, channel_stride},
                             range, mean, deviation);
}

}  // namespace pixfuse::jetson

// Global, as jetson's are, but with symbols of their own, so that a program can still link libjetson-inference.
using pixfuse::jetson::cudaTensorMeanBGR;
using pixfuse::jetson::cudaTensorMeanRGB;
using pixfuse::jetson::cudaTensorNormBGR;
using pixfuse::jetson::cudaTensorNormMeanBGR;
using pixfuse::jetson::cudaTensorNormMeanRGB;
using pixfuse::jetson::cudaTensorNormRGB;
