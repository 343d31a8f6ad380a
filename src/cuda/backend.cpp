#include "cuda/backend.hpp"

#include <array>
#include <mutex>
#include <vector>

#include "core/fail.hpp"
#include "cuda/kernel.hpp"

namespace pixfuse::cuda {
namespace {

class OwnedEvent {
public:
    OwnedEvent(const Gpu& gpu, unsigned flags) : gpu_(gpu) {
        check(InContext(gpu)->cuEventCreate(&event_, flags), "create an event");
    }
    OwnedEvent(const OwnedEvent&) = delete;
    OwnedEvent& operator=(const OwnedEvent&) = delete;
    ~OwnedEvent() {
        if (driver_is_alive()) {
            InContext(gpu_)->cuEventDestroy(event_);
        }
    }

    void record(NativeStream stream) { check(InContext(gpu_)->cuEventRecord(event_, stream), "record an event"); }
    [[nodiscard]] Event get() const { return event_; }

private:
    const Gpu& gpu_;
    Event event_ = nullptr;
};

class EventClock final : public ir::Clock {
public:
    EventClock(const Gpu& gpu, NativeStream stream) : gpu_(gpu), stream_(stream), start_(gpu, 0), end_(gpu, 0) {}

    void start() override { start_.record(stream_); }

    double elapsed_seconds() override {
        end_.record(stream_);
        const OutsideCapture api(gpu_);
        float milliseconds = 0;
        check(api->cuEventSynchronize(end_.get()), "wait for the stream");
        check(api->cuEventElapsedTime(&milliseconds, start_.get(), end_.get()), "read the timer");
        return milliseconds * 1e-3;
    }

private:
    const Gpu& gpu_;
    NativeStream stream_;
    OwnedEvent start_;
    OwnedEvent end_;
};

/// Memory that destroyed graphs have let go of. CUDA's callback may not call CUDA, so a later call releases it.
class Orphans {
public:
    static void adopt(void* held) {
        const std::unique_ptr<std::shared_ptr<void>> memory(static_cast<std::shared_ptr<void>*>(held));
        const std::lock_guard lock(instance().mutex_);
        instance().memory_.push_back(std::move(*memory));
    }

    static void release() {
        std::vector<std::shared_ptr<void>> memory;
        const std::lock_guard lock(instance().mutex_);
        memory.swap(instance().memory_);
    }

private:
    static Orphans& instance() {
        static Orphans& orphans = *new Orphans;
        return orphans;
    }

    std::mutex mutex_;
    std::vector<std::shared_ptr<void>> memory_;
};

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

Backend::Backend(const Gpu& gpu, NativeStream stream, bool lasting) : gpu_(gpu), stream_(stream) {
    if (lasting) {
        make_tickets();
    }
}

Backend::~Backend() {
    if (owns_stream_ && driver_is_alive()) {
        release(tickets_);
        OutsideCapture(gpu_)->cuStreamDestroy(stream_);
    }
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

std::unique_ptr<ir::Kernel> Backend::make_kernel(const ir::Stage& stage) const {
    return cuda::make_kernel(gpu_, stage);
}

std::unique_ptr<ir::Clock> Backend::make_clock() { return std::make_unique<EventClock>(gpu_, stream_); }

void* Backend::allocate(std::size_t bytes) {
    Orphans::release();
    if (bytes > gpu_.info.memory_bytes) {
        return nullptr;
    }
    Address address = 0;
    const Result result = OutsideCapture(gpu_)->cuMemAllocFromPoolAsync(&address, bytes, gpu_.pool, stream_);
    if (result == error_out_of_memory) {
        return nullptr;
    }
    check(result, "allocate memory");
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): the driver's form of a pointer.
}

void Backend::release(void* data) noexcept {
    if (data != nullptr && driver_is_alive()) {
        OutsideCapture(gpu_)->cuMemFreeAsync(address_of(data), stream_);
    }
}

void Backend::synchronize() { check(OutsideCapture(gpu_)->cuStreamSynchronize(stream_), "wait for the stream"); }

void Backend::wait_for(ir::Backend& other) {
    if (auto* earlier = dynamic_cast<Backend*>(&other)) {
        OwnedEvent event(earlier->gpu_, event_disable_timing);
        event.record(earlier->stream_);
        check(InContext(gpu_)->cuStreamWaitEvent(stream_, event.get(), 0), "order two streams");
    }
}

bool Backend::capturing() const { return is_capturing(InContext(gpu_), stream_); }

void Backend::transfer(const Transfer& transfer) {
    const InContext api(gpu_);
    const auto& [destination, source, destination_pitch, source_pitch, row_bytes, rows, upload] = transfer;
    if (rows == 1) {
        check(upload ? api->cuMemcpyHtoDAsync(address_of(destination), source, row_bytes, stream_)
                     : api->cuMemcpyDtoHAsync(destination, address_of(source), row_bytes, stream_),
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
    check(api->cuMemcpy2DAsync(&copy, stream_), "copy pixels");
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
                              .stream = stream_,
                              .attributes = &overlap,
                              .attribute_count = gpu_.overlaps_launches ? 1U : 0U};
    std::array parameters{launch.parameters};
    check(InContext(gpu_)->cuLaunchKernelEx(&config, launch.function, parameters.data(), nullptr), "launch a kernel");
}

unsigned* Backend::tickets(bool capturing, std::byte* spare) {
    if (tickets_ != nullptr && !capturing) {
        return tickets_;
    }
    check(InContext(gpu_)->cuMemsetD32Async(address_of(spare), 0, ticket_count, stream_), "clear memory");
    return reinterpret_cast<unsigned*>(spare);
}

void Backend::keep_with_capture(std::shared_ptr<void> memory) {
    const InContext api(gpu_);
    int status = 0;
    Graph graph = nullptr;
    check(api->cuStreamGetCaptureInfo(stream_, &status, nullptr, &graph, nullptr, nullptr), "query the capture");
    auto held = std::make_unique<std::shared_ptr<void>>(std::move(memory));
    UserObject object = nullptr;
    check(api->cuUserObjectCreate(&object, held.get(), Orphans::adopt, 1, user_object_no_destructor_sync),
          "tie memory to the graph");
    (void)held.release();  // NOLINT(bugprone-unused-return-value): the user object owns it now.
    check(api->cuGraphRetainUserObject(graph, object, 1, user_object_move), "tie memory to the graph");
}

}  // namespace pixfuse::cuda
