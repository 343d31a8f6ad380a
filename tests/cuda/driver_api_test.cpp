// The library declares the driver's interface itself. These checks hold it to NVIDIA's header.

#include "cuda/driver/driver_api.hpp"

#include <gtest/gtest.h>

#if __has_include(<cuda.h>)
#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstddef>
#include <type_traits>

namespace pixfuse::cuda {
namespace {

/// Pointers are passed alike; so are integers and enumerations of one size.
template <class A, class B>
constexpr bool passed_alike = sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B>;

template <class... Ours, class... Theirs>
constexpr bool called_alike(Result (*)(Ours...), CUresult (*)(Theirs...)) {
    if constexpr (sizeof...(Ours) == sizeof...(Theirs)) {
        return (passed_alike<Ours, Theirs> && ...);
    }
    return false;
}

TEST(DriverInterface, FunctionsMatchTheHeader) {
    // The one function whose current form differs from that of 12.0, which is what the library asks for.
#undef cuStreamGetCaptureInfo
    const PFN_cuStreamGetCaptureInfo_v11030 cuStreamGetCaptureInfo = nullptr;  // NOLINT(readability-identifier-naming)
#define PIXFUSE_CHECK(name, ...) \
    EXPECT_TRUE(called_alike(static_cast<Result (*)(__VA_ARGS__)>(nullptr), std::decay_t<decltype(name)>{})) << #name;
    PIXFUSE_DRIVER_FUNCTIONS(PIXFUSE_CHECK)
}

TEST(DriverInterface, ConstantsMatchTheHeader) {
    const std::initializer_list<std::pair<int, int>> pairs{
        {success, CUDA_SUCCESS},
        {error_out_of_memory, CUDA_ERROR_OUT_OF_MEMORY},
        {error_stub_library, CUDA_ERROR_STUB_LIBRARY},
        {error_no_device, CUDA_ERROR_NO_DEVICE},
        {error_not_ready, CUDA_ERROR_NOT_READY},
        {error_context_destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED},
        {error_capture_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED},
        {error_capture_implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT},
        {attribute_memory_pools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED},
        {capture_active, CU_STREAM_CAPTURE_STATUS_ACTIVE},
        {stream_per_thread, reinterpret_cast<std::uintptr_t>(CU_STREAM_PER_THREAD)},
        {attribute_multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {attribute_capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {attribute_capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {attribute_shared_bytes_opt_in, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
        {function_dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES},
        {pool_release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD},
        {capture_mode_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED},
        {launch_programmatic_serialization, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION},
        {stream_non_blocking, CU_STREAM_NON_BLOCKING},
        {event_disable_timing, CU_EVENT_DISABLE_TIMING},
        {host_alloc_portable, CU_MEMHOSTALLOC_PORTABLE},
        {user_object_no_destructor_sync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC},
        {user_object_move, CU_GRAPH_USER_OBJECT_MOVE},
        {memory_host, CU_MEMORYTYPE_HOST},
        {memory_device, CU_MEMORYTYPE_DEVICE},
        {PoolProperties().allocation_type, CU_MEM_ALLOCATION_TYPE_PINNED},
        {PoolProperties().location_type, CU_MEM_LOCATION_TYPE_DEVICE},
    };
    for (const auto& pair : pairs) {
        EXPECT_EQ(pair.first, pair.second) << "entry " << &pair - pairs.begin();
    }
    EXPECT_EQ(sticky_errors,
              (std::array<int, 10>{CUDA_ERROR_ECC_UNCORRECTABLE, CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_LAUNCH_TIMEOUT,
                                   CUDA_ERROR_ASSERT, CUDA_ERROR_HARDWARE_STACK_ERROR, CUDA_ERROR_ILLEGAL_INSTRUCTION,
                                   CUDA_ERROR_MISALIGNED_ADDRESS, CUDA_ERROR_INVALID_ADDRESS_SPACE,
                                   CUDA_ERROR_INVALID_PC, CUDA_ERROR_LAUNCH_FAILED}));
}

TEST(DriverInterface, StructuresMatchTheHeader) {
    EXPECT_EQ(sizeof(PoolProperties), sizeof(CUmemPoolProps));
    EXPECT_EQ(offsetof(PoolProperties, location_type), offsetof(CUmemPoolProps, location));
    EXPECT_EQ(sizeof(Copy2D), sizeof(CUDA_MEMCPY2D));
    EXPECT_EQ(offsetof(Copy2D, source.pitch), offsetof(CUDA_MEMCPY2D, srcPitch));
    EXPECT_EQ(offsetof(Copy2D, destination.device), offsetof(CUDA_MEMCPY2D, dstDevice));
    EXPECT_EQ(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
    EXPECT_EQ(offsetof(LaunchAttribute, value), offsetof(CUlaunchAttribute, value));
    EXPECT_EQ(sizeof(LaunchConfig), sizeof(CUlaunchConfig));
    EXPECT_EQ(offsetof(LaunchConfig, stream), offsetof(CUlaunchConfig, hStream));
    EXPECT_EQ(offsetof(LaunchConfig, attribute_count), offsetof(CUlaunchConfig, numAttrs));
}

}  // namespace
}  // namespace pixfuse::cuda

#else

TEST(DriverInterface, MatchesTheHeader) { GTEST_SKIP() << "cuda.h is not installed"; }

#endif
