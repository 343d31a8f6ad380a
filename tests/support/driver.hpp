#pragma once

// What tests do to a GPU behind the library's back.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <thread>

#include "cuda/driver/gpu.hpp"

namespace pixfuse::test {

/// Calls a driver function that the library has no use for.
template <class... Args>
void call_driver(const char* name, Args... args) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    const cuda::InContext context(cuda::Gpu::get(0));
    ASSERT_EQ(reinterpret_cast<int (*)(Args...)>(dlsym(library, name))(args...), 0) << name;
}

/// Holds the stream up, so that what follows is still to run when the test goes on.
inline void delay(const Stream& stream) {
    void (*const sleep)(void*) = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
    call_driver("cuLaunchHostFunc", stream.native(), sleep, nullptr);
}

class CapturedGraph {
public:
    /// The global mode forbids the most, and so even what another thread needs to finish a capture of its own.
    enum class Mode : std::uint8_t { global, thread };

    CapturedGraph(const Stream& stream, const std::function<void()>& work, Mode mode = Mode::global) {
        call_driver("cuStreamBeginCapture_v2", stream.native(), static_cast<int>(mode));
        work();
        call_driver("cuStreamEndCapture", stream.native(), &graph_);
        call_driver("cuGraphInstantiateWithFlags", &executable_, graph_, 0ULL);
    }
    CapturedGraph(const CapturedGraph&) = delete;
    CapturedGraph& operator=(const CapturedGraph&) = delete;
    ~CapturedGraph() {
        call_driver("cuGraphExecDestroy", executable_);
        call_driver("cuGraphDestroy", graph_);
    }

    void replay(const Stream& stream) const { call_driver("cuGraphLaunch", executable_, stream.native()); }

private:
    void* graph_ = nullptr;
    void* executable_ = nullptr;
};

struct PoolBytes {
    std::int64_t used = 0;
    /// With what the pool keeps for later.
    std::int64_t reserved = 0;
};

inline PoolBytes pool_bytes() {
    constexpr int reserved_now = 5;
    constexpr int used_now = 7;
    PoolBytes bytes;
    call_driver("cuCtxSynchronize");
    call_driver("cuMemPoolGetAttribute", cuda::Gpu::get(0).pool, used_now, &bytes.used);
    call_driver("cuMemPoolGetAttribute", cuda::Gpu::get(0).pool, reserved_now, &bytes.reserved);
    return bytes;
}

}  // namespace pixfuse::test
