#include "cuda/backend.hpp"

#include <array>
#include <atomic>

#include "base/fail.hpp"
#include "cuda/driver/event.hpp"

namespace pixfuse::cuda {
namespace {

class EventClock final : public ir::Clock {
public:
    explicit EventClock(const Backend& backend) : backend_(backend), start_(backend.gpu(), 0), end_(backend.gpu(), 0) {}

    void start() override { start_.record(backend_.native()); }

    double elapsed_seconds() override {
        end_.record(backend_.native());
        const OutsideCapture api(backend_.gpu());
        float milliseconds = 0;
        check(api->cuEventSynchronize(end_.get()), "wait for the stream");
        check(api->cuEventElapsedTime(&milliseconds, start_.get(), end_.get()), "read the timer");
        return milliseconds * 1e-3;
    }

private:
    const Backend& backend_;
    OwnedEvent start_;
    OwnedEvent end_;
};

/// Unlike the system's, it is never reused.
std::uint64_t thread_number() {
    static std::atomic<std::uint64_t> count = 0;
    thread_local const std::uint64_t number = ++count;
    return number;
}

bool is_capturing(const InContext& api, NativeStream stream) {
    int status = 0;
    check(api->cuStreamIsCapturing(stream, &status), "use the stream");
    return status != 0;
}

}  // namespace

Backend::Backend(const Gpu& gpu, unsigned flags) : gpu_(gpu), owns_stream_(true) {
    check(OutsideCapture(gpu)->cuStreamCreate(&stream_, flags), "create a stream");
    make_tickets();
}

Backend::Backend(const Gpu& gpu, NativeStream stream, bool lasting)
    : gpu_(gpu),
      stream_(stream),
      is_transient_(!lasting),
      thread_(reinterpret_cast<std::uintptr_t>(stream) == stream_per_thread ? thread_number() : 0) {
    if (lasting) {
        gpu.check_owns(stream);
        make_tickets();
    }
}

Backend::~Backend() {
    if (owns_stream_) {
        release(tickets_);
        clean_up([&] {
            kept_.hand_over(gpu_, stream_);
            OutsideCapture(gpu_)->cuStreamDestroy(stream_);
        });
    }
}

NativeStream Backend::native() const {
    // The handle of a thread's default stream means another stream on each thread. The legacy one is ordered with all.
    return thread_ == 0 || thread_ == thread_number() ? stream_ : nullptr;
}

void Backend::make_tickets() {
    tickets_ = static_cast<unsigned*>(allocate(ticket_bytes));
    if (tickets_ != nullptr) {
        check(OutsideCapture(gpu_)->cuMemsetD32Async(address_of(tickets_), 0, ticket_count, stream_), "clear memory");
    }
}

std::optional<std::uint64_t> Backend::id_of(const Gpu& gpu, NativeStream stream) {
    const InContext api(gpu);
    if (is_capturing(api, stream)) {
        return {};
    }
    unsigned long long id = 0;
    check(api->cuStreamGetId(stream, &id), "use the stream");
    return id;
}

std::unique_ptr<ir::Kernel> Backend::make_kernel(const ir::AnyStage& stage) const {
    return std::visit([&](const auto& kind) { return cuda::make_kernel(gpu_, kind); }, stage);
}

std::unique_ptr<ir::Clock> Backend::make_clock() { return std::make_unique<EventClock>(*this); }

void* Backend::allocate(std::size_t bytes) {
    release_kept();
    if (bytes > gpu_.info.memory_bytes) {
        return nullptr;
    }
    const OutsideCapture api(gpu_);
    for (int attempt = 0; attempt < 2; ++attempt) {
        Address address = 0;
        if (const Result result = api->cuMemAllocFromPoolAsync(&address, bytes, gpu_.pool, native());
            result != error_out_of_memory) {
            check(result, "allocate memory");
            return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): the driver's form of it.
        }
        // Released blocks count as in use until the host has seen the stream pass them. What a failed attempt has
        // mapped goes back too, for other libraries.
        synchronize();
        check(api->cuMemPoolTrimTo(gpu_.pool, 0), "release memory");
    }
    return nullptr;
}

void Backend::release(void* data) noexcept {
    if (data != nullptr) {
        clean_up([&] { OutsideCapture(gpu_)->cuMemFreeAsync(address_of(data), native()); });
    }
}

void Backend::synchronize() { check(OutsideCapture(gpu_)->cuStreamSynchronize(native()), "wait for the stream"); }

void Backend::wait_for(ir::Backend& other) {
    if (auto* earlier = dynamic_cast<Backend*>(&other)) {
        OwnedEvent event(earlier->gpu_, event_disable_timing);
        event.record(earlier->native());
        check(InContext(gpu_)->cuStreamWaitEvent(native(), event.get(), 0), "order two streams");
    }
}

bool Backend::capturing() const { return is_capturing(InContext(gpu_), native()); }

std::optional<std::uint64_t> Backend::capture() const {
    const InContext api(gpu_);
    int status = 0;
    const Result result = api->cuStreamIsCapturing(native(), &status);
    if (result == error_capture_implicit) {
        return unusable;
    }
    check(result, "use the stream");
    if (status == 0) {
        return {};
    }
    std::uint64_t id = 0;
    check(api->cuStreamGetCaptureInfo(native(), &status, &id, nullptr, nullptr, nullptr), "query the capture");
    return status == capture_active ? id : unusable;
}

void Backend::transfer(const Transfer& transfer) {
    const InContext api(gpu_);
    const auto& [destination, source, destination_pitch, source_pitch, row_bytes, rows, upload] = transfer;
    if (rows == 1) {
        check(upload ? api->cuMemcpyHtoDAsync(address_of(destination), source, row_bytes, native())
                     : api->cuMemcpyDtoHAsync(destination, address_of(source), row_bytes, native()),
              "copy pixels");
        return;
    }
    const auto side = [](const void* data, std::size_t pitch, bool on_host) {
        return CopySide{.memory_type = on_host ? memory_host : memory_device,
                        .host = data,
                        .device = address_of(data),
                        .pitch = pitch};
    };
    const Copy2D copy{side(source, source_pitch, upload), side(destination, destination_pitch, !upload), row_bytes,
                      rows};
    check(api->cuMemcpy2DAsync(&copy, native()), "copy pixels");
}

void Backend::launch(const Launch& launch) {
    if (launch.blocks > INT32_MAX) {
        fail("cuda", "the batch is too large for one launch: it needs {} blocks, and the limit is 2^31 - 1",
             launch.blocks);
    }
    // Every kernel waits for the one before it, and only then touches memory: see `wait_for_earlier_work`.
    LaunchAttribute overlap{.id = launch_programmatic_serialization, .value = {1}};
    const LaunchConfig config{.grid = {static_cast<unsigned>(launch.blocks), 1, 1},
                              .block = {static_cast<unsigned>(launch.threads), 1, 1},
                              .shared_bytes = static_cast<unsigned>(launch.shared_bytes),
                              .stream = native(),
                              .attributes = &overlap,
                              .attribute_count = gpu_.overlaps_launches ? 1U : 0U};
    std::array parameters{launch.parameters};
    check(InContext(gpu_, InContext::Checked())->cuLaunchKernelEx(&config, launch.function, parameters.data(), nullptr),
          "launch a kernel");
}

unsigned* Backend::tickets(bool capturing, std::byte* spare) {
    if (tickets_ != nullptr && !capturing) {
        return tickets_;
    }
    check(InContext(gpu_)->cuMemsetD32Async(address_of(spare), 0, ticket_count, native()), "clear memory");
    return reinterpret_cast<unsigned*>(spare);
}

void Backend::keep_with_launch(const Kept& code, bool capturing) {
    if (capturing) {
        keep_with_capture(code);
    } else if (kept_.add(code) || is_transient_) {
        kept_.hand_over(gpu_, native());
    }
}

}  // namespace pixfuse::cuda
