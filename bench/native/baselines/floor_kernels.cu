#include <algorithm>
#include <stdexcept>

#include "baselines/floor_kernels.hpp"

namespace bench {
namespace {

constexpr int threads = 256;
constexpr int vectors_per_thread = 4;

/// A run of 16-byte vectors, of which each block takes `share`.
struct Run {
    uint4* data;
    std::int64_t count;
    int share;

    __device__ int own() const { return static_cast<int>(min(std::int64_t{share}, count - first())); }
    __device__ std::int64_t first() const { return std::int64_t{blockIdx.x} * share; }
};

__device__ unsigned keeps_loads_alive;

// All of a thread's loads are in flight together, and reads and writes advance in step as they do in real work.
__global__ void __launch_bounds__(threads) move(Run source, Run target) {
    uint4 loaded[vectors_per_thread];
#pragma unroll
    for (int k = 0; k < vectors_per_thread; ++k) {
        const int i = k * threads + threadIdx.x;
        loaded[k] = i < source.own() ? __ldg(source.data + source.first() + i) : uint4{};
    }
    uint4 mixed{};
#pragma unroll
    for (const uint4& v : loaded) {
        mixed = {mixed.x ^ v.x, mixed.y ^ v.y, mixed.z ^ v.z, mixed.w ^ v.w};
    }
#pragma unroll
    for (int k = 0; k < vectors_per_thread; ++k) {
        const int i = k * threads + threadIdx.x;
        if (i < target.own()) {
            target.data[target.first() + i] = mixed;
        }
    }
    if ((mixed.x ^ mixed.y ^ mixed.z ^ mixed.w) == 0x9e3779b9) {
        keeps_loads_alive = 1;
    }
}

__global__ void nothing() {}

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

void check_launch() {
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
        throw std::runtime_error(cudaGetErrorString(error));
    }
}

}  // namespace

void launch_move(CUstream_st* stream, const void* source, std::int64_t read, void* target, std::int64_t written) {
    const std::int64_t blocks = divide_up(std::max(read, written), sizeof(uint4) * threads * vectors_per_thread);
    const auto run = [&](const void* data, std::int64_t bytes) {
        const std::int64_t count = divide_up(bytes, sizeof(uint4));
        const int whole_lines = static_cast<int>(divide_up(count, blocks * 8) * 8);
        return Run{static_cast<uint4*>(const_cast<void*>(data)), count, whole_lines};
    };
    move<<<static_cast<unsigned>(blocks), threads, 0, stream>>>(run(source, read), run(target, written));
    check_launch();
}

void launch_nothing(CUstream_st* stream) {
    nothing<<<1, 32, 0, stream>>>();
    check_launch();
}

}  // namespace bench
