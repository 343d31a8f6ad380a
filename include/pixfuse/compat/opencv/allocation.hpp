#pragma once

#include <utility>

#include "pixfuse/error.hpp"
#include "pixfuse/image.hpp"

namespace pixfuse::cvcompat::detail {

/// The memory that a matrix shares with its copies and regions.
struct Allocation {
    explicit Allocation(Image pixels) : image(std::move(pixels)) {}
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;

    /// Programs drop a matrix while their own kernels still use it, because `cudaFree` waits for those. The default
    /// stream follows every blocking stream, so a release in its order is as safe, and the host need not wait.
    ~Allocation() {
        if (!image.buffer() || !image.device().is_cuda()) {
            return;
        }
        try {
            static_cast<void>(image.view(pixfuse::Stream::wrap(nullptr, image.device().index)));
        } catch (const Error&) {
            // CUDA has failed or ended, so nothing is still using the memory.
        }
    }

    Image image;
};

}  // namespace pixfuse::cvcompat::detail
