#include "cuda/driver/driver.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string>

#include "base/fail.hpp"
#include "cuda/driver/exit_gate.hpp"

namespace pixfuse::cuda {
namespace {

std::atomic<bool> forked = false;

struct Loaded {
    Driver driver;
    std::string problem;
};

std::string describe(const Driver& driver, Result result) {
    const char* name = "unknown error";
    const char* text = "";
    driver.cuGetErrorName(result, &name);
    driver.cuGetErrorString(result, &text);
    return fmt::format("{} ({})", text == nullptr ? "" : text, name == nullptr ? std::to_string(result) : name);
}

/// Returns the problem, if there is one.
std::string load(Driver& driver) {
    void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
        return "no NVIDIA driver was found (libcuda.so.1). If this machine has an NVIDIA GPU, install its driver, "
               "version 525 or later; in a container, pass the GPU in (docker run --gpus all)";
    }
    // Asking by version matters: some signatures change in later releases.
    using Find = Result (*)(const char*, void**, int, std::uint64_t, int*);
    const auto find = reinterpret_cast<Find>(dlsym(library, "cuGetProcAddress_v2"));
    Result result = find == nullptr ? -1 : success;
    const auto resolve = [&](const char* name, auto& function) {
        if (result == success) {
            result = find(name, reinterpret_cast<void**>(&function), api_version, 0, nullptr);
            result = result == success && function == nullptr ? -1 : result;
        }
    };
#define PIXFUSE_RESOLVE(name, ...) resolve(#name, driver.name);
    PIXFUSE_DRIVER_FUNCTIONS(PIXFUSE_RESOLVE)
#undef PIXFUSE_RESOLVE
    if (result != success && result != error_stub_library) {
        return "the NVIDIA driver is too old for CUDA 12: install version 525 or later";
    }
    result = result == success ? driver.cuInit(0) : result;
    if (result == error_stub_library) {
        return "libcuda.so.1 is the CUDA toolkit's stub, not a driver: install the NVIDIA driver, and take the stubs "
               "folder out of LD_LIBRARY_PATH";
    }
    if (result == error_no_device) {
        return "the NVIDIA driver sees no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES";
    }
    if (result != success) {
        return fmt::format(
            "the NVIDIA driver did not start: {}. In a process forked after CUDA started, use the 'spawn' "
            "start method; otherwise check nvidia-smi",
            describe(driver, result));
    }
    driver.cuDriverGetVersion(&driver.version);
    driver.cuDeviceGetCount(&driver.device_count);
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    std::atexit([] {
        compiler_gate.close();
        driver_gate.close();
    });
    return {};
}

}  // namespace

const Driver& driver() {
    static const Loaded& loaded = *[] {
        const ExitGate::Pass pass(compiler_gate);
        auto* made = new Loaded;
        made->problem = load(made->driver);
        return made;
    }();
    if (!loaded.problem.empty()) {
        fail<DeviceError>("cuda", "no GPU can be used: {}", loaded.problem);
    }
    if (forked.load(std::memory_order_relaxed)) {
        fail<DeviceError>("cuda",
                          "CUDA cannot be used in a process that was forked after it started: "
                          "use the 'spawn' start method, or the CPU");
    }
    return loaded.driver;
}

bool driver_is_alive() { return !forked.load(std::memory_order_relaxed) && !driver_gate.is_closed(); }

void fail_with(Result result, std::string_view action) {
    if (result == error_out_of_memory) {
        fail<OutOfMemory>("cuda", "could not {}: the GPU is out of memory", action);
    }
    const bool sticky = std::ranges::find(sticky_errors, result) != sticky_errors.end();
    fail<DeviceError>(
        "cuda", "could not {}: {}{}", action, describe(driver(), result),
        sticky
            ? ". The cause is earlier work on this GPU, such as a view of memory that was freed or is not the GPU's, "
              "and CUDA cannot be used again until the process restarts"
            : "");
}

}  // namespace pixfuse::cuda
