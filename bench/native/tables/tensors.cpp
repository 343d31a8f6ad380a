#include "tables/tensors.hpp"

#include <cmath>
#include <random>

#include "baselines/floor.hpp"
#include "pixfuse/pixfuse.hpp"
#include "tables/markdown.hpp"

namespace bench {
namespace {

using px::DType;
using px::Expr;

constexpr px::Size frame_size{1080, 1920};
constexpr int crop_count = 100;

struct Job {
    int frames;
    int side;
};

struct TensorCase {
    std::string_view name;
    Expr (*build)(const px::AnyView& frames, const px::AnyView& boxes, px::Size size);
    /// The source rows that each output row reads; 0 for all of them.
    int taps;
    std::vector<Job> jobs{{1, 640}, {32, 640}, {32, 224}};
    bool is_nv12 = false;
};

px::TensorOptions normalized(px::Like like, DType dtype = DType::f32) {
    return {.mean = {0.485, 0.456, 0.406}, .std = {0.229, 0.224, 0.225}, .dtype = dtype, .like = like};
}

template <px::Like like>
Expr bilinear(const px::AnyView& frames, const px::AnyView& /*boxes*/, px::Size size) {
    return px::to_tensor(frames, size, normalized(like));
}

Expr scaled(const px::AnyView& frames, const px::AnyView& /*boxes*/, px::Size size) {
    return px::to_tensor(frames, size, {.like = px::Like::opencv});
}

Expr listed(const px::AnyView& frames, const px::AnyView& /*boxes*/, px::Size size) {
    std::vector<Expr> list;
    list.reserve(frames.shape.batch);
    for (int i = 0; i < frames.shape.batch; ++i) {
        list.emplace_back(frames.item(i).crop({0, 0, frame_size.width - i, frame_size.height - i}));
    }
    return px::to_tensor(list, size, normalized(px::Like::pillow));
}

/// jetson-inference's `cudaTensorNormMeanRGB`, for a range of 0 to 1.
Expr jetson(const px::AnyView& frames, const px::AnyView& /*boxes*/, px::Size size) {
    const Expr pixels = px::resize(frames, size, {px::Filter::nearest, px::Like::torch});
    return (px::fma(pixels, 1.0F / 255, 0.0) - px::merge({0.485, 0.456, 0.406})) / px::merge({0.229, 0.224, 0.225});
}

Expr rgb_of(const px::AnyView& nv12) {
    return px::yuv({nv12}, px::YuvFormat::nv12, px::YuvMatrix::bt709, px::YuvRange::limited);
}

Expr letterbox(const px::AnyView& frames, const px::AnyView& /*boxes*/, px::Size size) {
    return px::to_tensor(rgb_of(frames), size, {.fit = px::Fit::letterbox, .dtype = DType::f16});
}

template <px::Like like>
Expr crops(const px::AnyView& frames, const px::AnyView& boxes, px::Size size) {
    px::TensorOptions options = normalized(like, DType::f16);
    options.boxes.corners = boxes;
    return px::to_tensor(rgb_of(frames), size, options);
}

const std::vector<TensorCase>& tensor_cases() {
    static const std::vector<TensorCase> cases{
        {"OpenCV bilinear, mean and std", bilinear<px::Like::opencv>, 2},
        {"OpenCV bilinear, one scale", scaled, 2},
        {"torch bilinear, mean and std", bilinear<px::Like::torch>, 2},
        {"Pillow bilinear, mean and std", bilinear<px::Like::pillow>, 0},
        {"Pillow bilinear, a list of different sizes", listed, 0},
        {"jetson nearest, mean and std", jetson, 1},
        {"NV12 to a 640 x 640 f16 letterbox", letterbox, 0, {{1, 640}}, true},
        {"100 crops of NV12 to 224 x 224 f16, OpenCV bilinear", crops<px::Like::opencv>, 0, {{1, 224}}, true},
        {"100 crops of NV12 to 224 x 224 f16, Pillow bilinear", crops<px::Like::pillow>, 0, {{1, 224}}, true},
    };
    return cases;
}

/// Sides from 64 to 383, on the stream's device.
px::Image random_boxes(const px::Stream& stream) {
    std::mt19937 random(1);
    std::vector<std::int32_t> boxes;
    for (int i = 0; i < crop_count; ++i) {
        const auto below = [&](std::int64_t end) { return static_cast<std::int32_t>(random() % end); };
        boxes.insert(boxes.end(),
                     {below(frame_size.width - 384), below(frame_size.height - 384), 64 + below(320), 64 + below(320)});
    }
    return px::Image::copy_of(stream, px::AnyView::interleaved(boxes.data(), DType::s32, {crop_count, 4}));
}

/// Copies of one random frame. None of its bytes is 0, as the CPU's floor requires.
px::Image random_frames(const px::Stream& stream, px::Shape shape) {
    std::mt19937_64 random(2);
    std::vector<std::uint64_t> words(shape.height * shape.width * shape.channels / 8);
    std::ranges::generate(words, [&] { return random() | 0x0101010101010101; });
    const px::Image one = px::Image::copy_of(
        stream, px::AnyView::interleaved(words.data(), DType::u8, {shape.height, shape.width, shape.channels}));
    px::AnyView repeated = one.view();
    repeated.shape.batch = shape.batch;
    repeated.strides.batch = 0;
    return px::eval(stream, one.share(repeated));
}

/// Microseconds for pixfuse and for the floor.
std::vector<double> time_job(const Worker& worker, const TensorCase& test, Job job) {
    const px::Stream& stream = worker.stream;
    const px::Size size{job.side, job.side};
    px::Shape shape{frame_size.height * (test.is_nv12 ? 3 : 2) / 2, frame_size.width, test.is_nv12 ? 1 : 3, job.frames};
    const std::int64_t rows =
        test.taps == 0 ? shape.height : std::min<std::int64_t>(test.taps * job.side, shape.height);
    const std::int64_t read = shape.samples() / shape.height * rows;
    const std::int64_t copies = stream.device().is_cuda() ? (std::int64_t{256} << 20) / read + 1 : 1;
    shape.batch *= copies;
    const px::Image inputs = random_frames(stream, shape);
    const px::Image boxes = random_boxes(stream);
    const Expr first = test.build(inputs.view().item(0, job.frames), boxes.view(), size);
    px::Shape tensor = first.shape();
    const std::int64_t items = std::exchange(tensor.batch, tensor.batch * copies);
    const px::Image outputs(stream, tensor, first.dtype());
    const auto planar = px::AnyView::planar(outputs.view().data, first.dtype(), tensor, {.device = stream.device()});

    std::vector<Frame> frames;
    for (std::int64_t i = 0; i < copies; ++i) {
        const px::AnyView input = inputs.view().item(i * job.frames, job.frames);
        frames.push_back({{input},
                          {planar.item(i * items, items)},
                          static_cast<const std::byte*>(input.data),
                          static_cast<std::byte*>(planar.item(i * items).data)});
    }
    const Call call = [&](const Frame& frame) {
        px::eval_into(stream, frame.outputs[0], test.build(frame.inputs[0], boxes.view(), size));
    };
    call(frames[0]);
    if (stream.device().is_cuda() && worker.options.peers) {
        const px::Stream cpu = px::Stream::cpu();
        const px::Image on_cpu = px::Image::copy_of(stream, frames[0].inputs[0]).to(cpu);
        const px::Image want = px::eval(cpu, test.build(on_cpu.view(), boxes.to(cpu).view(), size));
        if (px::eval(stream, px::norm_diff(want.to(stream), frames[0].outputs[0].view, px::Norm::inf)).values() !=
            std::vector<double>(items)) {
            throw std::runtime_error("the GPU's result is not the CPU's");
        }
    }
    const Call floor = floor_of(stream, read, first.shape().samples() * px::size_of(first.dtype()));
    return Stopwatch(stream, frames).race(worker.options.method, {call, floor});
}

std::vector<std::string> measure_row(const Worker& worker, const Row& row) {
    const TensorCase& test = *std::ranges::find(tensor_cases(), row.name, &TensorCase::name);
    std::vector<double> ours;
    std::vector<double> floors;
    for (const Job job : test.jobs) {
        std::vector<double> times{NAN, NAN};
        worker.attempt(row.name, [&] { times = time_job(worker, test, job); });
        ours.push_back(times[0]);
        floors.push_back(times[1]);
    }
    return {figures(ours), figures(floors)};
}

}  // namespace

std::vector<Row> tensor_rows() {
    std::vector<Row> rows;
    for (const TensorCase& test : tensor_cases()) {
        const char* title =
            test.is_nv12 ? "One 1080p frame to NCHW" : "1080p RGB to f32 NCHW: 1 to 640 / 32 to 640 / 32 to 224";
        rows.push_back({{title, "pixfuse", "Floor"}, std::string(test.name), {}, measure_row});
    }
    return rows;
}

}  // namespace bench
