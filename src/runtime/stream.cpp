#include "pixfuse/stream.hpp"

#include <map>
#include <mutex>

#include "cpu/cpu.hpp"
#include "runtime/queue.hpp"

namespace pixfuse {
namespace {

using detail::Queue;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// Nothing says when a caller's stream is destroyed, so what is kept for such streams is small, and bounded.
constexpr std::size_t max_remembered_streams = 1024;
constexpr std::size_t spare_bytes_of_wrapped_stream = mebibyte;

Stream open(std::unique_ptr<ir::Backend> backend, std::size_t max_spare_bytes) {
    return std::make_shared<Queue>(std::move(backend), max_spare_bytes)->open();
}

Stream wrapped(const cuda::Gpu& gpu, NativeStream stream, bool lasting) {
    return open(std::make_unique<cuda::Backend>(gpu, stream, lasting), lasting ? spare_bytes_of_wrapped_stream : 0);
}

Stream owned(int index, unsigned flags) {
    return open(std::make_unique<cuda::Backend>(cuda::Gpu::get(index), flags), 64 * mebibyte);
}

}  // namespace

Stream Stream::cpu() {
    static const Stream& stream = *new Stream(open(cpu::make_backend(), 256 * mebibyte));
    return stream;
}

Stream Stream::cuda(int index) { return owned(index, cuda::stream_non_blocking); }

Stream Stream::cuda_blocking(int index) { return owned(index, 0); }

Stream Stream::wrap(NativeStream stream, int index) {
    const cuda::Gpu& gpu = cuda::Gpu::get(index);
    if (const std::optional<std::uint64_t> id = cuda::Backend::id_of(gpu, stream)) {
        static std::mutex mutex;
        static auto& remembered = *new std::map<std::pair<int, std::uint64_t>, Stream>;
        const std::lock_guard lock(mutex);
        if (const auto found = remembered.find({index, *id}); found != remembered.end()) {
            return found->second;
        }
        if (remembered.size() < max_remembered_streams) {
            return remembered.emplace(std::pair{index, *id}, wrapped(gpu, stream, true)).first->second;
        }
    }
    return wrapped(gpu, stream, false);
}

Stream Stream::best() {
    for (const GpuInfo& gpu : cuda_info().gpus) {
        if (gpu.problem.empty()) {
            return cuda(gpu.index);
        }
    }
    return cpu();
}

Stream Stream::with_allocator(std::shared_ptr<Allocator> allocator) const {
    Stream stream = *this;
    stream.allocator_ = std::move(allocator);
    return stream;
}

Device Stream::device() const { return queue_->device(); }

NativeStream Stream::native() const { return queue_->backend().native(); }

void Stream::synchronize() const { queue_->backend().synchronize(); }

void Stream::wait_for(const Stream& other) const { queue_->backend().wait_for(other.queue_->backend()); }

}  // namespace pixfuse
