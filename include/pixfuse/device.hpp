#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct CUstream_st;

namespace pixfuse {

/// The same type as `cudaStream_t` and `CUstream`.
using NativeStream = CUstream_st*;

/// Where memory lives and work runs: the CPU, or one NVIDIA GPU.
struct Device {
    enum class Kind : std::uint8_t { cpu, cuda };

    Kind kind = Kind::cpu;
    int index = 0;

    static constexpr Device cpu() { return {}; }
    static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }

    [[nodiscard]] constexpr bool is_cuda() const { return kind == Kind::cuda; }
    friend constexpr bool operator==(const Device&, const Device&) = default;
};

/// "cpu" or "cuda:N".
std::string name_of(Device device);

/// The device called "cpu", "cuda" or "cuda:N", whether or not this machine has it; nothing for any other name.
std::optional<Device> device_named(std::string_view name);

struct CpuInfo {
    std::string simd;  ///< The instruction set in use, such as "AVX2".
    int threads = 1;   ///< How many CPU work may use.
};

struct GpuInfo {
    int index = 0;
    std::string name;
    int architecture = 0;  ///< The compute capability times ten: 90 for an H100.
    int multiprocessors = 0;
    std::size_t memory_bytes = 0;
    std::string problem{};  ///< Why this GPU cannot be used and what to do about it; empty if it can.
};

struct CudaInfo {
    std::vector<GpuInfo> gpus;
    std::string driver_version;  ///< The newest CUDA that the driver runs, or empty.
    std::string nvrtc_version;   ///< Empty if NVRTC was not found.
    std::string nvrtc_path;
    std::string problem;  ///< Why no GPU can be used and what to do about it; empty if one can.
};

CpuInfo cpu_info();

/// Loads the driver and NVRTC, and reports what was found. Does not throw when they are missing.
CudaInfo cuda_info();

/// The calling thread's current GPU, as `cudaGetDevice` gives it. Throws `DeviceError` if there is no driver or GPU.
int current_cuda_device();

/// Makes a GPU the calling thread's current one, as `cudaSetDevice` does. Streams do not depend on it.
void set_current_cuda_device(int index);

/// Looks for NVRTC in `folder` before the system's places. Call it before the first GPU work.
void add_nvrtc_folder(const std::string& folder);

/// Limits the threads that CPU work uses; 0 restores one for each core. Results do not depend on it.
void set_num_threads(int count);

}  // namespace pixfuse
