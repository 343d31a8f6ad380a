#pragma once

// The part of the CUDA driver's interface that pixfuse uses, as of CUDA 12.0. It is declared here so that the library
// builds with no toolkit; tests/cuda checks it against cuda.h where that exists.

#include <array>
#include <cstddef>
#include <cstdint>

#include "pixfuse/device.hpp"

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphNode_st;
struct CUmemPoolHandle_st;
struct CUmod_st;
struct CUuserObject_st;

namespace pixfuse::cuda {

using Result = int;
using Address = unsigned long long;
using Context = CUctx_st*;
using Event = CUevent_st*;
using Function = CUfunc_st*;
using Graph = CUgraph_st*;
using Module = CUmod_st*;
using Pool = CUmemPoolHandle_st*;
using UserObject = CUuserObject_st*;

inline constexpr int api_version = 12000;

inline constexpr Result success = 0;
inline constexpr Result error_out_of_memory = 2;
inline constexpr Result error_stub_library = 34;
inline constexpr Result error_no_device = 100;
inline constexpr Result error_not_ready = 600;
inline constexpr Result error_context_destroyed = 709;
inline constexpr Result error_capture_invalidated = 901;
inline constexpr Result error_capture_implicit = 906;
/// A kernel's faults, and broken memory. After one of them every call fails, until the process ends.
inline constexpr std::array sticky_errors{214, 700, 702, 710, 714, 715, 716, 717, 718, 719};

inline constexpr int attribute_multiprocessors = 16;
inline constexpr int attribute_capability_major = 75;
inline constexpr int attribute_capability_minor = 76;
inline constexpr int attribute_shared_bytes_opt_in = 97;
inline constexpr int attribute_memory_pools = 115;
inline constexpr int function_dynamic_shared_bytes = 8;
inline constexpr int pool_release_threshold = 4;
inline constexpr int capture_mode_relaxed = 2;
inline constexpr int capture_active = 1;
inline constexpr int launch_programmatic_serialization = 6;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr unsigned host_alloc_portable = 1;
inline constexpr unsigned user_object_no_destructor_sync = 1;
inline constexpr unsigned user_object_move = 1;
inline constexpr std::uintptr_t stream_per_thread = 2;
inline constexpr int memory_host = 1;
inline constexpr int memory_device = 2;

struct PoolProperties {
    int allocation_type = 1;  // Pinned.
    int handle_types = 0;
    int location_type = 1;  // A device.
    int location = 0;
    void* security_attributes = nullptr;
    std::array<unsigned char, 64> reserved{};
};

struct CopySide {
    std::size_t x = 0;
    std::size_t y = 0;
    int memory_type = 0;
    const void* host = nullptr;
    Address device = 0;
    void* array = nullptr;
    std::size_t pitch = 0;
};

struct Copy2D {
    CopySide source;
    CopySide destination;
    std::size_t row_bytes = 0;
    std::size_t rows = 0;
};

struct LaunchAttribute {
    int id = 0;
    alignas(8) std::array<int, 16> value{};
};

struct LaunchConfig {
    std::array<unsigned, 3> grid{1, 1, 1};
    std::array<unsigned, 3> block{1, 1, 1};
    unsigned shared_bytes = 0;
    NativeStream stream = nullptr;
    LaunchAttribute* attributes = nullptr;
    unsigned attribute_count = 0;
};

// clang-format off
#define PIXFUSE_DRIVER_FUNCTIONS(X) \
    X(cuInit, unsigned) \
    X(cuDriverGetVersion, int*) \
    X(cuGetErrorName, Result, const char**) \
    X(cuGetErrorString, Result, const char**) \
    X(cuDeviceGetCount, int*) \
    X(cuDeviceGet, int*, int) \
    X(cuDeviceGetName, char*, int, int) \
    X(cuDeviceGetAttribute, int*, int, int) \
    X(cuDeviceTotalMem, std::size_t*, int) \
    X(cuDevicePrimaryCtxRetain, Context*, int) \
    X(cuCtxGetCurrent, Context*) \
    X(cuCtxSetCurrent, Context) \
    X(cuCtxGetDevice, int*) \
    X(cuCtxGetId, Context, unsigned long long*) \
    X(cuCtxPushCurrent, Context) \
    X(cuCtxPopCurrent, Context*) \
    X(cuCtxSynchronize, void) \
    X(cuStreamCreate, NativeStream*, unsigned) \
    X(cuStreamDestroy, NativeStream) \
    X(cuStreamGetCtx, NativeStream, Context*) \
    X(cuStreamGetId, NativeStream, unsigned long long*) \
    X(cuStreamSynchronize, NativeStream) \
    X(cuStreamWaitEvent, NativeStream, Event, unsigned) \
    X(cuStreamIsCapturing, NativeStream, int*) \
    X(cuStreamGetCaptureInfo, NativeStream, int*, std::uint64_t*, Graph*, CUgraphNode_st* const**, std::size_t*) \
    X(cuThreadExchangeStreamCaptureMode, int*) \
    X(cuUserObjectCreate, UserObject*, void*, void (*)(void*), unsigned, unsigned) \
    X(cuGraphRetainUserObject, Graph, UserObject, unsigned, unsigned) \
    X(cuEventCreate, Event*, unsigned) \
    X(cuEventDestroy, Event) \
    X(cuEventRecord, Event, NativeStream) \
    X(cuEventQuery, Event) \
    X(cuEventSynchronize, Event) \
    X(cuEventElapsedTime, float*, Event, Event) \
    X(cuMemPoolCreate, Pool*, const PoolProperties*) \
    X(cuMemPoolSetAttribute, Pool, int, void*) \
    X(cuMemPoolTrimTo, Pool, std::size_t) \
    X(cuMemAllocFromPoolAsync, Address*, std::size_t, Pool, NativeStream) \
    X(cuMemFreeAsync, Address, NativeStream) \
    X(cuMemHostAlloc, void**, std::size_t, unsigned) \
    X(cuMemFreeHost, void*) \
    X(cuMemcpyHtoDAsync, Address, const void*, std::size_t, NativeStream) \
    X(cuMemcpyDtoHAsync, void*, Address, std::size_t, NativeStream) \
    X(cuMemcpy2DAsync, const Copy2D*, NativeStream) \
    X(cuMemsetD32Async, Address, unsigned, std::size_t, NativeStream) \
    X(cuModuleLoadData, Module*, const void*) \
    X(cuModuleUnload, Module) \
    X(cuModuleGetFunction, Function*, Module, const char*) \
    X(cuFuncSetAttribute, Function, int, int) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int*, Function, int, std::size_t) \
    X(cuLaunchKernelEx, const LaunchConfig*, Function, void**, void**)
// clang-format on

}  // namespace pixfuse::cuda
