// The time that a call through the headers of pixfuse/compat holds the calling thread, beside the native call that
// gives the same result. It is a program of its own, so that pixfuse_bench needs no OpenCV.

#include <cstdlib>
#include <string_view>

#include "pixfuse/compat/jetson.hpp"
#include "pixfuse/compat/opencv.hpp"
#include "pixfuse/pixfuse.hpp"
#include "tables/markdown.hpp"
#include "timing/method.hpp"

namespace bench {
namespace {

namespace gpu = px::cvcompat;

gpu::GpuMat noise(int type) {
    cv::Mat host(64, 64, type);
    cv::randu(host, 0, 256);
    return gpu::GpuMat(host);
}

void convert_like_jetson(const px::AnyView& frame, const px::AnyView& tensor, const px::Stream& stream) {
    if (cudaTensorNormMeanRGB(frame.data, IMAGE_RGB8, frame.shape.width, frame.shape.height,
                              static_cast<float*>(tensor.data), tensor.shape.width, tensor.shape.height, {0, 1},
                              {0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}, stream.native()) != cudaSuccess) {
        throw std::runtime_error(px::jetson::last_error());
    }
}

void convert_natively(const px::AnyView& frame, const px::AnyView& tensor, const px::Stream& stream) {
    const px::Expr x = px::resize(frame, {tensor.shape.height, tensor.shape.width},
                                  {.filter = px::Filter::nearest, .like = px::Like::torch});
    px::eval_into(stream, tensor,
                  (px::fma(x, 1 / 255.0, 0.0) - px::merge({0.485, 0.456, 0.406})) / px::merge({0.229, 0.224, 0.225}));
}

px::AnyView planes_in(const px::Image& memory) {
    return px::AnyView::planar(memory.view().data, px::DType::f32, memory.shape(), {.device = memory.device()});
}

/// Whole calls, device time included, on more frames than a cache holds.
void print_conversions(const Method& method) {
    constexpr int count = 48;
    const gpu::Stream stream;
    cv::Mat picture(1080, 1920, CV_8UC3);
    cv::randu(picture, 0, 256);
    const px::Image pictures(stream, {picture.rows, picture.cols, 3, count}, px::DType::u8);
    print_header({"Microseconds a call, from 1080p RGB u8", "cudaTensorNormMeanRGB"});
    for (const int side : {640, 224}) {
        const px::Image tensors(stream, {side, side, 3, count}, px::DType::f32);
        px::eval_into(stream, tensors, 0);  // So that no timed call meets a page fault.
        std::vector<Frame> frames;
        for (int item = 0; item < count; ++item) {
            frames.push_back({{pictures.view().item(item)}, {planes_in(tensors).item(item)}, nullptr, nullptr});
            px::copy(stream, frames.back().inputs[0], gpu::view(picture));
        }
        const Call call = [&](const Frame& frame) {
            convert_like_jetson(frame.inputs[0], frame.outputs[0].view, stream);
        };
        print_row({fmt::format("to {0}x{0}", side), figure(Stopwatch(stream, frames).race(method, {call})[0])});
    }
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
    print_header({"Microseconds a call, 64x64 u8", "Drop-in", "Native", "Difference"});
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

    const px::Image frame = noise(CV_8UC3).image();
    const px::Image memory(stream, {32, 32, 3}, px::DType::f32);
    const px::AnyView tensor = planes_in(memory);
    row(
        "cudaTensorNormMeanRGB, to 32x32", [&] { convert_like_jetson(frame.view(), tensor, stream); },
        [&] { convert_natively(frame.view(), tensor, stream); });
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
        const pixfuse::Device device = words[0] == "cuda" ? pixfuse::Device::cuda() : pixfuse::Device::cpu();
        pixfuse::cvcompat::setDevice(device);
        pixfuse::jetson::set_device(device);
        const bench::Method method{rounds, words[2] == "min"};
        bench::print_overheads(method);
        bench::print_conversions(method);
        return 0;
    } catch (const std::exception& error) {
        fmt::print(stderr, "pixfuse_bench_compat: {}\n", error.what());
        return 2;
    }
}
