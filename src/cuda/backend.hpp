#pragma once

// One CUDA stream, as the runtime and the kernels see it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "cuda/driver/gpu.hpp"
#include "cuda/driver/keep_alive.hpp"
#include "cuda/kernels.hpp"

namespace pixfuse::cuda {

/// Tickets are counters by which the last block of a launch knows that it is last. Kernels leave them at zero.
inline constexpr int ticket_count = 1024;
inline constexpr std::size_t ticket_bytes = ticket_count * sizeof(unsigned);

/// Rows of bytes to copy between the CPU and the GPU.
struct Transfer {
    void* destination = nullptr;
    const void* source = nullptr;
    std::size_t destination_pitch = 0;
    std::size_t source_pitch = 0;
    std::size_t row_bytes = 0;
    std::size_t rows = 0;
    bool upload = false;
};

struct Launch {
    Function function = nullptr;
    std::int64_t blocks = 0;
    int threads = 0;
    int shared_bytes = 0;
    void* parameters = nullptr;
};

class Backend final : public ir::Backend {
public:
    /// A new stream.
    explicit Backend(const Gpu& gpu, unsigned flags = stream_non_blocking);

    /// The caller's stream. A `lasting` back end is never destroyed, so it may keep memory on the stream.
    Backend(const Gpu& gpu, NativeStream stream, bool lasting);

    ~Backend() override;

    /// Unlike a handle, an id is never reused. A stream that is being captured cannot be asked for it.
    static std::optional<std::uint64_t> id_of(const Gpu& gpu, NativeStream stream);

    [[nodiscard]] Device device() const override { return Device::cuda(gpu_.info.index); }
    [[nodiscard]] const ir::Capabilities& capabilities() const override { return cuda::capabilities; }
    [[nodiscard]] NativeStream native() const override;
    [[nodiscard]] std::unique_ptr<ir::Kernel> make_kernel(const ir::AnyStage& stage) const override;
    [[nodiscard]] std::unique_ptr<ir::Clock> make_clock() override;
    [[nodiscard]] void* allocate(std::size_t bytes) override;
    void release(void* data) noexcept override;
    void synchronize() override;
    void wait_for(ir::Backend& other) override;
    [[nodiscard]] bool capturing() const override;

    /// The id of the capture that the stream is in. It is `unusable` in a capture that has failed, and so is the
    /// default stream while a blocking one is captured.
    [[nodiscard]] std::optional<std::uint64_t> capture() const;
    static constexpr std::uint64_t unusable = ~std::uint64_t{0};

    [[nodiscard]] const Gpu& gpu() const { return gpu_; }
    void transfer(const Transfer& transfer);
    void launch(const Launch& launch);

    /// The stream's own tickets. A graph may be replayed beside other work, so a capture, like a stream that has none,
    /// gets `spare` after a memset.
    [[nodiscard]] unsigned* tickets(bool capturing, std::byte* spare);

    /// Keeps `memory` alive until the graph that is being captured, and all made from it, are destroyed.
    void keep_with_capture(Kept memory) { keep_with_graph(gpu_, stream_, std::move(memory)); }

    /// Keeps `code` alive for as long as the launch that was just made may run.
    void keep_with_launch(const Kept& code, bool capturing);

private:
    void make_tickets();

    const Gpu& gpu_;
    NativeStream stream_ = nullptr;
    bool owns_stream_ = false;
    /// Whether nothing says if the stream will still exist after a call.
    bool is_transient_ = false;
    /// The thread whose default stream this is, or 0.
    std::uint64_t thread_ = 0;
    KeptByStream kept_;
    unsigned* tickets_ = nullptr;
};

}  // namespace pixfuse::cuda
