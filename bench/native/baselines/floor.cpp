#include "baselines/floor.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/partitioner.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "baselines/floor_kernels.hpp"

namespace bench {
namespace {

/// Uses the C library's routines, which are tuned for each processor.
void move_bytes(const std::byte* source, std::int64_t read, std::byte* target, std::int64_t written) {
    const std::int64_t copied = std::min(read, written);
    if (written > 0) {
        std::memcpy(target, source, copied);
        std::memset(target + copied, 0, written - copied);
    }
    if (std::memchr(source + copied, 0, read - copied) != nullptr) {
        throw std::logic_error("the floor's source holds a zero");
    }
}

Call cpu_floor(std::int64_t read, std::int64_t written) {
    // Below this size, waking another thread costs more than it saves.
    constexpr std::int64_t smallest_share = 512 << 10;
    const int threads =
        static_cast<int>(std::clamp<std::int64_t>((read + written) / smallest_share, 1, px::cpu_info().threads));
    if (threads == 1) {
        return [=](const Frame& frame) { move_bytes(frame.floor_source, read, frame.floor_target, written); };
    }
    return [=, arena = std::make_shared<tbb::task_arena>(threads)](const Frame& frame) {
        const auto move_share = [&](int i) {
            const auto edge = [&](std::int64_t bytes, int share) { return bytes * share / threads / 64 * 64; };
            move_bytes(frame.floor_source + edge(read, i), edge(read, i + 1) - edge(read, i),
                       frame.floor_target + edge(written, i), edge(written, i + 1) - edge(written, i));
        };
        arena->execute([&] { tbb::parallel_for(0, threads, move_share, tbb::static_partitioner()); });
    };
}

}  // namespace

Call floor_of(const px::Stream& stream, std::int64_t read, std::int64_t written) {
    if (!stream.device().is_cuda()) {
        return cpu_floor(read, written);
    }
#ifdef PIXFUSE_BENCH_CUDA
    return [=, native = stream.native()](const Frame& frame) {
        launch_move(native, frame.floor_source, read, frame.floor_target, written);
    };
#else
    return {};
#endif
}

Call bare_launch([[maybe_unused]] const px::Stream& stream) {
#ifdef PIXFUSE_BENCH_CUDA
    return [native = stream.native()](const Frame&) { launch_nothing(native); };
#else
    return {};
#endif
}

}  // namespace bench
