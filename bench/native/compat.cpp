// The time that a call through pixfuse/compat/opencv.hpp holds the calling thread, beside the native call that gives
// the same result. It is a program of its own, so that pixfuse_bench needs no OpenCV.

#include <cstdlib>
#include <string_view>

#include "markdown.hpp"
#include "method.hpp"
#include "pixfuse/compat/opencv.hpp"
#include "pixfuse/pixfuse.hpp"

namespace bench {
namespace {

namespace gpu = px::cvcompat;

gpu::GpuMat noise(int type) {
    cv::Mat host(64, 64, type);
    cv::randu(host, 0, 256);
    return gpu::GpuMat(host);
}

void print_overheads(const Method& method) {
    gpu::Stream stream;
    const gpu::GpuMat a = noise(CV_8UC1);
    const gpu::GpuMat b = noise(CV_8UC1);
    const gpu::GpuMat mask = noise(CV_8UC1);
    gpu::GpuMat out(a.size(), CV_8UC1);
    gpu::GpuMat total(1, 1, CV_64FC1);
    gpu::GpuMat pair(1, 2, CV_64FC1);
    const px::Image x = a.image();
    const px::Image y = b.image();
    const px::Image selected = mask.image();
    const px::Image pixels = out.image();
    const px::Image cell = total.image();
    const px::Image mean = pair.col(0).image();
    const px::Image deviation = pair.col(1).image();

    const auto row = [&](const std::string& name, const auto& through_header, const auto& native) {
        const std::vector<double> times = race_on_host(
            stream, method, {}, {[&](const Frame&) { through_header(); }, [&](const Frame&) { native(); }});
        print_row({name, figure(times[0]), figure(times[1]), figure(times[0] - times[1])});
    };
    print_header({"Microseconds a call, 64x64 u8", "cvcompat", "Native", "Difference"});
    row("sqrt", [&] { gpu::sqrt(a, out, stream); }, [&] { px::eval_into(stream, pixels, px::sqrt(x)); });
    row("add", [&] { gpu::add(a, b, out, cv::noArray(), -1, stream); }, [&] { px::eval_into(stream, pixels, x + y); });
    row(
        "calcNorm, masked L2", [&] { gpu::calcNorm(a, total, cv::NORM_L2, mask, stream); },
        [&] { px::eval_into(stream, cell, px::norm(x, px::Norm::l2, {.mask = selected})); });
    row(
        "meanStdDev", [&] { gpu::meanStdDev(a, pair, stream); },
        [&] { px::eval_into(stream, {mean, deviation}, px::mean_std(x)); });
    row(
        "sum, read on the host", [&] { return gpu::sum(a); },
        [&] { return px::eval(gpu::Stream::Null(), px::sum(x)).value(); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
    const std::vector<std::string_view> words(argv + 1, argv + argc);
    const int rounds = words.size() == 3 ? std::atoi(argv[2]) : 0;
    if (rounds < 1 || (words[0] != "cpu" && words[0] != "cuda") || (words[2] != "median" && words[2] != "min")) {
        fmt::print(stderr, "usage: pixfuse_bench_compat cpu|cuda ROUNDS median|min\n");
        return 2;
    }
    try {
        pixfuse::cvcompat::setDevice(words[0] == "cuda" ? pixfuse::Device::cuda() : pixfuse::Device::cpu());
        bench::print_overheads({rounds, words[2] == "min"});
        return 0;
    } catch (const std::exception& error) {
        fmt::print(stderr, "pixfuse_bench_compat: {}\n", error.what());
        return 2;
    }
}
