#pragma once

// The types in jetson-inference's signatures: jetson-utils' and CUDA's own where their headers are installed, and
// otherwise as much of them as the six functions need, with the same names and values.

// NOLINTBEGIN(readability-identifier-naming, modernize-use-using, performance-enum-size)

#if __has_include(<cuda_runtime.h>)
#include <cuda_runtime.h>
#else
struct CUstream_st;
using cudaStream_t = CUstream_st*;

enum cudaError {
    cudaSuccess = 0,
    cudaErrorInvalidValue = 1,
    cudaErrorMemoryAllocation = 2,
    cudaErrorInvalidDevicePointer = 17,
    cudaErrorUnknown = 999,
};
using cudaError_t = cudaError;

struct alignas(8) float2 {
    float x, y;
};

struct float3 {
    float x, y, z;
};

inline float2 make_float2(float x, float y) { return {x, y}; }
inline float3 make_float3(float x, float y, float z) { return {x, y, z}; }
#endif

#if __has_include(<jetson-utils/imageFormat.h>)
#include <jetson-utils/imageFormat.h>
#elif !defined(__IMAGE_FORMAT_H_)
enum imageFormat {
    IMAGE_RGB8,
    IMAGE_RGBA8,
    IMAGE_RGB32F,
    IMAGE_RGBA32F,
    IMAGE_BGR8,
    IMAGE_BGRA8,
    IMAGE_BGR32F,
    IMAGE_BGRA32F,
    IMAGE_UNKNOWN = 999,
};
#endif

// NOLINTEND(readability-identifier-naming, modernize-use-using, performance-enum-size)
