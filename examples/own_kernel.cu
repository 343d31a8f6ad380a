// A hand-written kernel and a pixfuse expression, one after the other on one stream.
//     own_kernel photo.jpg edges.png

#include <cstdint>
#include <cstdio>
#include <pixfuse/io.hpp>
#include <pixfuse/pixfuse.hpp>

namespace px = pixfuse;

// The views are passed by value, and carry their sizes and strides.
__global__ void sobel(px::View<const std::uint8_t> gray, px::View<float> magnitude) {
    const std::int64_t x = blockIdx.x * blockDim.x + threadIdx.x;
    const std::int64_t y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= gray.width() || y >= gray.height()) {
        return;
    }
    const auto at = [&](int dy, int dx) -> float {
        return gray(min(max(y + dy, std::int64_t{0}), gray.height() - 1),
                    min(max(x + dx, std::int64_t{0}), gray.width() - 1));
    };
    const float horizontal = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1);
    const float vertical = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1);
    magnitude(y, x) = hypotf(horizontal, vertical);
}

px::Image find_edges(const px::Stream& gpu, const px::Image& photo) {
    const px::Image gray = px::eval(gpu, px::cast(px::gray(photo), px::DType::u8));
    const px::Image magnitude(gpu, gray.shape(), px::DType::f32);

    const dim3 block(32, 8);
    const dim3 grid((gray.width() + block.x - 1) / block.x, (gray.height() + block.y - 1) / block.y);
    sobel<<<grid, block, 0, gpu.native()>>>(gray.view<const std::uint8_t>(gpu), magnitude.view<float>(gpu));
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
        throw px::DeviceError(cudaGetErrorString(error));
    }

    // `gray` and `magnitude` are released in stream order, so they may go out of scope while the GPU still works.
    return px::eval(gpu, px::normalize(px::sqrt(magnitude), {0, 255}, {.dtype = px::DType::u8}));
}

int main(int argc, char** argv) try {
    if (argc != 3) {
        std::fprintf(stderr, "usage: %s PHOTO OUTPUT.png\n", argv[0]);
        return 2;
    }
    const px::Stream gpu = px::Stream::cuda();
    const px::Image photo = px::read(argv[1]).to(gpu);
    find_edges(gpu, photo);  // The first call compiles.

    px::Timer timer(gpu);
    const px::Image edges = find_edges(gpu, photo);
    const double seconds = timer.elapsed_seconds();

    px::write(argv[2], edges.to(px::Stream::cpu()));
    std::printf("wrote %s: grey, Sobel and normalize took %.1f us on the GPU\n", argv[2], seconds * 1e6);
    return 0;
} catch (const px::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
}
