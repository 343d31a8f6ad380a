// What only a GPU has: work that runs after the call returns, several streams, graphs, contexts and fork.

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "cuda/gpu.hpp"
#include "support/contract.hpp"

namespace pixfuse::test {
namespace {

/// Calls a driver function that the library has no use for.
template <class... Args>
void call_driver(const char* name, Args... args) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    const cuda::InContext context(cuda::Gpu::get(0));
    ASSERT_EQ(reinterpret_cast<int (*)(Args...)>(dlsym(library, name))(args...), 0) << name;
}

void delay(const Stream& stream) {
    void (*const sleep)(void*) = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
    call_driver("cuLaunchHostFunc", stream.native(), sleep, nullptr);
}

class CapturedGraph {
public:
    /// In the global mode, which forbids the most.
    CapturedGraph(const Stream& stream, const std::function<void()>& work) {
        call_driver("cuStreamBeginCapture_v2", stream.native(), 0);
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

std::vector<Instance> on_the_gpu() { return {{"cuda", 0, "cuda"}}; }

PIXFUSE_CONTRACT(GpuStreams, on_the_gpu());

TEST_P(GpuStreams, AGraphOfTensorsReadsTheBoxesOfEachReplay) {
    const Image frame = filled(DType::u8, {64, 64}, 10);
    fill(frame, {32, 0, 32, 64}, 200);
    const Image box = filled(DType::s32, {1, 4}, 16);
    const Image total(stream, {1, 1}, DType::f64);
    const Image tensor(stream, {8, 8}, DType::u8);
    const CapturedGraph graph(stream, [&] {
        eval_into(stream, tensor, to_tensor(std::array<Expr, 1>{frame}, {8, 8}, {.boxes = {box}, .dtype = DType::u8}));
        eval_into(stream, total, sum(resize(tensor, {100, 100})));
    });
    graph.replay(stream);
    EXPECT_EQ(Statistic(total).value(), 10 * 100 * 100);
    fill(box, {0, 0, 1, 1}, 40);
    graph.replay(stream);
    EXPECT_EQ(Statistic(total).value(), 200 * 100 * 100);
}

TEST_P(GpuStreams, AReadOnAnotherStreamWaitsForTheWrite) {
    const Image image = filled(DType::u8, {256, 256}, 0);
    const Stream other = Stream::cuda();
    EXPECT_EQ(eval(other, sum(image)).value(), 0);
    delay(stream);
    eval_into(stream, image, 3);
    EXPECT_EQ(eval(other, sum(image)).value(), 196608);
}

TEST_P(GpuStreams, AWriteAndAReleaseWaitForReadsOnOtherStreams) {
    const Stream other = Stream::cuda();
    for (const bool release : {false, true}) {
        Image image = filled(DType::u8, {256, 256}, 3);
        (void)eval(other, sum(image));
        delay(other);
        const Statistic total = eval(other, sum(image));
        if (release) {
            image = Image();
            image = Image(stream, {256, 256}, DType::u8);
        }
        eval_into(stream, image, 2);
        EXPECT_EQ(total.value(), 196608);
    }
}

TEST_P(GpuStreams, PinnedMemoryIsNotOverwrittenBeforeItIsUploaded) {
    const Image host = Image::pinned(stream, {256, 256}, DType::u8);
    eval_into(Stream::cpu(), host, 3);
    delay(stream);
    const Image uploaded = host.to(stream);
    eval_into(Stream::cpu(), host, 1);
    EXPECT_EQ(eval(stream, sum(uploaded)).value(), 196608);
}

TEST_P(GpuStreams, TheCallersStreamsWorkAndItsContextIsLeftAsFound) {
    std::jthread([&] {
        for (NativeStream native : {stream.native(), NativeStream{}}) {
            const Stream wrapped = Stream::wrap(native);
            const Image image(wrapped, {512, 512}, DType::u8);
            eval_into(wrapped, image, 2);
            EXPECT_EQ(eval(wrapped, sum(image)).value(), 524288);
            EXPECT_EQ(wrapped.native(), native);
        }
        cuda::Context current = nullptr;
        cuda::driver().cuCtxGetCurrent(&current);
        EXPECT_EQ(current, nullptr);
    });
}

TEST_P(GpuStreams, EverySweepIsCapturedColdAndReplaysBesideOtherWork) {
    const Image image = filled(DType::s16, {700, 900}, 1);
    const Image bystander = filled(DType::s16, {700, 900}, 7);
    Image doomed = filled(DType::u8, {9000, 9000}, 0);
    const Stream other = Stream::cuda();
    std::vector<Image> results;
    const CapturedGraph graph(stream, [&] {
        doomed = Image();
        const Stream wrapped = Stream::wrap(stream.native());
        const Image doubled = eval(wrapped, image * 2);
        results =
            eval_all(stream, all_of(sum(doubled), sum(transpose(image) - mean_std(image).mean + 1),
                                    sum(reduce(image, Reduction::sum, Over::height)), sum(histogram(image, 8, {0, 8})),
                                    min_max(integral(image)).max, sum(cast(gaussian_blur(image, 3), DType::s16)),
                                    sum(local_mean_std(image, 9).mean)));
    });
    for (int value = 1; value < 8; ++value) {
        eval_into(stream, image, value);
        other.wait_for(stream);
        graph.replay(other);
        EXPECT_EQ(eval(stream, sum(bystander)).value(), 7 * 630000);
        other.synchronize();
        std::vector<double> got;
        got.reserve(results.size());
        for (const Image& result : results) {
            got.push_back(Statistic(result).value() / 630000);
        }
        EXPECT_EQ(got, (std::vector<double>{2.0 * value, 1, 1.0 * value, 1, 1.0 * value, 1.0 * value, 1.0 * value}));
    }
}

TEST_P(GpuStreams, AGraphKeepsItsImagesAlive) {
    Image image = filled(DType::u8, {256, 256}, 3);
    Statistic total;
    const CapturedGraph graph(stream, [&] { total = eval(stream, sum(image)); });
    image = Image();
    image = filled(DType::u8, {256, 256}, 1);
    graph.replay(stream);
    EXPECT_EQ(total.value(), 196608);
}

TEST_P(GpuStreams, AChildForkedAfterCudaStartedIsToldToSpawnAndKeepsTheCpu) {
    Image on_gpu = filled(DType::u8, {1024, 1024}, 2);
    const Image on_cpu = on_gpu.to(Stream::cpu());
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        bool told = false;
        try {
            (void)eval(stream, sum(on_gpu));
        } catch (const DeviceError& error) {
            told = std::string_view(error.what()).find("spawn") != std::string_view::npos;
        }
        on_gpu = Image();
        _exit(told && eval(Stream::cpu(), sum(on_cpu)).value() == 2097152 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace pixfuse::test
