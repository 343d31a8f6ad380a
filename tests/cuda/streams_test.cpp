// What only a GPU has: work that runs after the call returns, several streams, graphs, contexts and fork.

#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <thread>

#include "support/contract.hpp"
#include "support/driver.hpp"

namespace pixfuse::test {
namespace {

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

TEST_P(GpuStreams, AGraphKeepsTheCpuImagesThatItUploadsAlive) {
    const Image there(stream, {256, 256}, DType::u8);
    Image host(Stream::cpu(), {256, 256}, DType::u8);
    eval_into(Stream::cpu(), host, 3);
    const CapturedGraph graph(stream, [&] { copy(stream, there, host); });
    host = Image();
    host = Image(Stream::cpu(), {256, 256}, DType::u8);
    eval_into(Stream::cpu(), host, 1);
    graph.replay(stream);
    EXPECT_EQ(eval(stream, sum(there)).value(), 196608);
}

TEST_P(GpuStreams, ABlockingStreamIsCapturedWithAnImageOfTheDefaultStream) {
    const Stream usual = Stream::wrap(nullptr);
    const Image image(usual, {256, 256}, DType::u8);
    eval_into(usual, image, 3);
    const Stream blocking = Stream::cuda_blocking();
    Statistic total;
    const CapturedGraph graph(blocking, [&] { total = eval(blocking, sum(image)); });
    graph.replay(blocking);
    EXPECT_EQ(total.value(), 196608);
}

TEST_P(GpuStreams, TwoCapturesAtOnceShareAnImage) {
    const Image image = filled(DType::u8, {256, 256}, 3);
    EXPECT_EQ(eval(stream, sum(image)).value(), 196608);
    std::barrier both(2);
    const auto capture = [&](const Stream& own) {
        Statistic total;
        const CapturedGraph graph(
            own,
            [&] {
                both.arrive_and_wait();
                EXPECT_NO_THROW(total = eval(own, sum(image)));
                both.arrive_and_wait();
            },
            CapturedGraph::Mode::thread);
        both.arrive_and_wait();
        graph.replay(own);
        EXPECT_EQ(total.value(), 196608);
    };
    const std::jthread other(capture, Stream::cuda());
    capture(stream);
}

TEST_P(GpuStreams, AResultOfAThreadsDefaultStreamIsReadOnAnotherThread) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const Stream own = Stream::wrap(reinterpret_cast<NativeStream>(cuda::stream_per_thread));
    const Image image(own, {256, 256}, DType::u8);
    for (const int value : {2, 3}) {
        delay(own);
        eval_into(own, image, value);
        const Statistic total = eval(own, sum(image));
        std::jthread([&] { EXPECT_EQ(total.value(), 65536 * value); });
    }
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
