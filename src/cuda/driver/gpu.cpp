#include "cuda/driver/gpu.hpp"

#include <array>
#include <map>
#include <mutex>

#include "base/fail.hpp"

namespace pixfuse::cuda {
namespace {

/// The kernels use warp intrinsics that came with Volta.
constexpr int oldest_architecture = 70;

int handle_of(int index) {
    if (index < 0 || index >= driver().device_count) {
        fail<DeviceError>("cuda", "there is no GPU {}: this machine has {}, counted from 0", index,
                          driver().device_count);
    }
    int handle = 0;
    check(driver().cuDeviceGet(&handle, index), "open the GPU");
    return handle;
}

int attribute(int handle, int name) {
    int value = 0;
    check(driver().cuDeviceGetAttribute(&value, name, handle), "query the GPU");
    return value;
}

Gpu open(int index) {
    const ExitGate::Pass pass(driver_gate);
    const int handle = handle_of(index);
    check_supported(index);
    Gpu gpu{.info = describe_gpu(index), .max_shared_bytes = attribute(handle, attribute_shared_bytes_opt_in)};
    // Graph capture understands overlapped launches from CUDA 12.3.
    gpu.overlaps_launches = gpu.info.architecture >= 90 && driver().version >= 12030;
    check(driver().cuDevicePrimaryCtxRetain(&gpu.context, handle), "start CUDA");
    check(driver().cuCtxGetId(gpu.context, &gpu.context_id), "start CUDA");
    const OutsideCapture api(gpu);
    const PoolProperties properties{.location = index};
    check(api->cuMemPoolCreate(&gpu.pool, &properties), "create a memory pool");
    // By default a pool returns its memory at every synchronisation, and must map it again for the next frame.
    std::uint64_t kept_bytes = gpu.info.memory_bytes / 16;
    check(api->cuMemPoolSetAttribute(gpu.pool, pool_release_threshold, &kept_bytes), "configure a memory pool");
    return gpu;
}

}  // namespace

void check_supported(int index) {
    const ExitGate::Pass pass(driver_gate);
    if (const GpuInfo info = describe_gpu(index); info.architecture < oldest_architecture) {
        fail<DeviceError>("cuda",
                          "GPU {} ({}) has compute capability {}.{}, and pixfuse needs 7.0 or higher (Volta, such as "
                          "the V100, or newer): use the CPU",
                          index, info.name, info.architecture / 10, info.architecture % 10);
    }
    if (attribute(handle_of(index), attribute_memory_pools) == 0) {
        fail<DeviceError>(
            "cuda", "the driver offers no memory pools on GPU {}: on a virtual GPU, enable unified memory", index);
    }
}

GpuInfo describe_gpu(int index) {
    const ExitGate::Pass pass(driver_gate);
    const int handle = handle_of(index);
    std::array<char, 256> name{};
    check(driver().cuDeviceGetName(name.data(), name.size() - 1, handle), "query the GPU");
    GpuInfo info{index, name.data(),
                 10 * attribute(handle, attribute_capability_major) + attribute(handle, attribute_capability_minor),
                 attribute(handle, attribute_multiprocessors)};
    check(driver().cuDeviceTotalMem(&info.memory_bytes, handle), "query the GPU");
    return info;
}

const Gpu& Gpu::get(int index) {
    driver();  // Refuses a forked child before it can meet a lock that its parent held.
    static std::mutex mutex;
    static auto& gpus = *new std::map<int, Gpu>;
    const std::lock_guard lock(mutex);
    const auto found = gpus.find(index);
    return found != gpus.end() ? found->second : gpus.emplace(index, open(index)).first->second;
}

void Gpu::check_owns(NativeStream stream) const {
    const InContext api(*this);
    Context owner = nullptr;
    check(api->cuStreamGetCtx(stream, &owner), "use the stream");
    if (owner == context) {
        return;
    }
    int handle = 0;
    check(api->cuCtxPushCurrent(owner), "use the stream");
    api->cuCtxGetDevice(&handle);
    api->cuCtxPopCurrent(&owner);
    if (handle != handle_of(info.index)) {
        fail("stream", "the stream belongs to another GPU than cuda:{}: use a stream of the GPU that holds the data",
             info.index);
    }
}

InContext::InContext(const Gpu& gpu, Checked /*checked*/) : driver_(driver()) {
    Context current = nullptr;
    driver_.cuCtxGetCurrent(&current);
    if (current != gpu.context) {
        check(driver_.cuCtxPushCurrent(gpu.context), "select the GPU");
        pushed_ = true;
    }
}

InContext::InContext(const Gpu& gpu) : InContext(gpu, Checked()) {
    unsigned long long id = gpu.context_id;
    const Result result = driver_.cuCtxGetId(gpu.context, &id);
    if (result == error_context_destroyed || (result == success && id != gpu.context_id)) {
        fail<DeviceError>(
            "cuda",
            "GPU {} was reset (cudaDeviceReset) after pixfuse had used it, and cannot be used again in this process",
            gpu.info.index);
    }
}

InContext::~InContext() {
    if (Context popped = nullptr; pushed_) {
        driver_.cuCtxPopCurrent(&popped);
    }
}

}  // namespace pixfuse::cuda

namespace pixfuse {

int current_cuda_device() {
    const cuda::Driver& api = cuda::driver();
    const cuda::ExitGate::Pass pass(cuda::driver_gate);
    // A thread with no context yet is on GPU 0, as it is for the CUDA runtime.
    if (int handle = 0; api.cuCtxGetDevice(&handle) == cuda::success) {
        for (int index = 1; index < api.device_count; ++index) {
            if (cuda::handle_of(index) == handle) {
                return index;
            }
        }
    }
    return 0;
}

void set_current_cuda_device(int index) {
    const cuda::Gpu& gpu = cuda::Gpu::get(index);
    const cuda::ExitGate::Pass pass(cuda::driver_gate);
    cuda::check(cuda::driver().cuCtxSetCurrent(gpu.context), "select the GPU");
}

}  // namespace pixfuse
