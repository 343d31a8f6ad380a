#pragma once

// The parts of DLPack 1.x's ABI that nanobind does not declare. nanobind's own arrays do no stream handling.

#include <nanobind/ndarray.h>

#include <cstdint>

namespace pixfuse::python::dlpack {

using Tensor = nanobind::dlpack::dltensor;

inline constexpr std::uint32_t major_version = 1;
inline constexpr std::uint64_t read_only_flag = 1;
inline constexpr std::uint64_t copied_flag = 2;

/// What `__dlpack__` takes as `stream` for CUDA's default stream, and for no ordering at all.
inline constexpr int legacy_stream = 1;
inline constexpr int no_stream = -1;

struct Version {
    std::uint32_t major = major_version;
    std::uint32_t minor = 0;
};

struct LegacyManaged {
    static constexpr const char* capsule = "dltensor";

    Tensor tensor;
    void* context = nullptr;
    void (*deleter)(LegacyManaged*) = nullptr;
};

struct Managed {
    static constexpr const char* capsule = "dltensor_versioned";

    Version version;
    void* context = nullptr;
    void (*deleter)(Managed*) = nullptr;
    std::uint64_t flags = 0;
    Tensor tensor;
};

/// The table in a type's `__dlpack_c_exchange_api__`. Its functions return 0, or set a Python exception.
struct Exchange {
    static constexpr const char* capsule = "dlpack_exchange_api";

    Version version;
    const Exchange* older;
    void* allocate;
    void* managed_from_object;
    void* managed_to_object;
    int (*tensor_from_object)(void* object, Tensor* tensor);  ///< Null if the producer lacks it.
    int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

}  // namespace pixfuse::python::dlpack
