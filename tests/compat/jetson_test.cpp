#include "pixfuse/compat/jetson.hpp"

#include <bit>
#include <cmath>

#include "fixture.hpp"

namespace compat_test {
namespace {

class Jetson : public Compat {
protected:
    void SetUp() override {
        Compat::SetUp();
        pixfuse::jetson::set_device(GetParam().on_gpu ? pixfuse::Device::cuda() : pixfuse::Device::cpu());
    }
};
INSTANTIATE_TEST_SUITE_P(, Jetson, testing::ValuesIn(on_each_device()), testing::PrintToStringParamName());

enum class Function : std::uint8_t { mean, norm, norm_mean };

const float2 range{-1.5F, 2.1F};
const float3 means{0.485F, 116.669F, -0.406F};
const float3 deviations{0.229F, 0.224F, 58.3F};
constexpr float untouched = -77;

struct Job {
    Function function;
    bool bgr;
    imageFormat format;
    cv::Size from, to;
    int stride = 0;

    [[nodiscard]] int plane() const { return stride != 0 ? stride : to.area(); }
};

cv::Mat picture(const Job& job) {
    const bool floats = job.format == IMAGE_RGB32F || job.format == IMAGE_RGBA32F;
    const bool alpha = job.format == IMAGE_RGBA8 || job.format == IMAGE_RGBA32F;
    cv::Mat pixels(job.from, CV_MAKETYPE(floats ? CV_32F : CV_8U, alpha ? 4 : 3));
    cv::RNG(1).fill(pixels, cv::RNG::UNIFORM, cv::Scalar::all(floats ? -20 : 0), cv::Scalar::all(floats ? 300 : 256));
    return pixels;
}

/// What jetson-inference's kernels compute, one sample at a time.
cv::Mat_<float> reference(const Job& job, const cv::Mat& pixels) {
    const cv::Mat samples = converted(pixels, CV_32F);
    const float x_scale = static_cast<float>(job.from.width) / static_cast<float>(job.to.width);
    const float y_scale = static_cast<float>(job.from.height) / static_cast<float>(job.to.height);
    const std::array mean{means.x, means.y, means.z};
    const std::array deviation{deviations.x, deviations.y, deviations.z};
    cv::Mat_<float> tensor(1, 3 * job.plane() + 1, untouched);
    for (int plane = 0; plane < 3; ++plane) {
        for (int y = 0; y < job.to.height; ++y) {
            for (int x = 0; x < job.to.width; ++x) {
                const auto* pixel = samples.ptr<float>(static_cast<int>(static_cast<float>(y) * y_scale),
                                                       static_cast<int>(static_cast<float>(x) * x_scale));
                const float value = pixel[job.bgr ? 2 - plane : plane];
                const float scaled = std::fma(value, (range.y - range.x) / 255.0F, range.x);
                tensor(plane * job.plane() + y * job.to.width + x) =
                    job.function == Function::mean   ? value - mean[plane]
                    : job.function == Function::norm ? scaled
                                                     : (scaled - mean[plane]) / deviation[plane];
            }
        }
    }
    return tensor;
}

cudaError_t convert(const Job& job, void* input, float* output, cudaStream_t stream) {
    const auto call = [&](auto function, auto... rest) {
        return function(input, job.format, job.from.width, job.from.height, output, job.to.width, job.to.height,
                        rest...);
    };
    if (job.function == Function::mean) {
        return call(job.bgr ? cudaTensorMeanBGR : cudaTensorMeanRGB, means, stream);
    }
    if (job.function == Function::norm) {
        return call(job.bgr ? cudaTensorNormBGR : cudaTensorNormRGB, range, stream);
    }
    return call(job.bgr ? cudaTensorNormMeanBGR : cudaTensorNormMeanRGB, range, means, deviations, stream, job.stride);
}

void expect_the_reference(const Job& job) {
    SCOPED_TRACE(testing::Message() << "format " << job.format << ", BGR " << job.bgr << ", " << job.from << " to "
                                    << job.to);
    const cv::Mat pixels = picture(job);
    const cv::Mat_<float> want = reference(job, pixels);
    GpuMat input(pixels);
    GpuMat output(cv::Mat(want.size(), CV_32F, cv::Scalar(untouched)));
    const gpu::Stream stream;
    ASSERT_EQ(convert(job, input.data, output.ptr<float>(), gpu::StreamAccessor::getStream(stream)), cudaSuccess)
        << pixfuse::jetson::last_error();
    stream.waitForCompletion();
    const cv::Mat got = on_host(output);
    EXPECT_TRUE(same(cv::Mat(got.size(), CV_32S, got.data), cv::Mat(want.size(), CV_32S, want.data)));
}

void expect_the_reference_in_every_format(Function function) {
    for (const imageFormat format : {IMAGE_RGB8, IMAGE_RGBA8, IMAGE_RGB32F, IMAGE_RGBA32F}) {
        for (const bool bgr : {false, true}) {
            expect_the_reference({function, bgr, format, {113, 45}, {37, 61}});
        }
    }
}

TEST_P(Jetson, MeanIsExact) { expect_the_reference_in_every_format(Function::mean); }

TEST_P(Jetson, NormIsExact) { expect_the_reference_in_every_format(Function::norm); }

TEST_P(Jetson, NormMeanIsExact) { expect_the_reference_in_every_format(Function::norm_mean); }

TEST_P(Jetson, PositionsAreTruncatedFloatProducts) {
    // At the first three, some positions are one less than integer arithmetic gives.
    const std::vector<std::pair<cv::Size, cv::Size>> sizes{
        {{1920, 720}, {224, 224}}, {{1920, 1080}, {416, 416}}, {{720, 1920}, {224, 224}}, {{64, 48}, {64, 48}},
        {{64, 48}, {128, 96}},     {{1, 1}, {5, 3}},           {{9, 7}, {1, 1}}};
    for (const auto& [from, to] : sizes) {
        expect_the_reference({Function::norm_mean, false, IMAGE_RGB8, from, to});
    }
    cv::RNG random(2);
    const auto size = [&] { return cv::Size{random.uniform(2, 200), random.uniform(2, 200)}; };
    for (int trial = 0; trial < 30; ++trial) {
        expect_the_reference({Function::norm_mean, false, IMAGE_RGB8, size(), size()});
    }
}

TEST_P(Jetson, AChannelStrideLeavesTheGapsAlone) {
    expect_the_reference({Function::norm_mean, false, IMAGE_RGB8, {113, 45}, {16, 8}, 4 * 16 * 8});
    expect_the_reference({Function::norm_mean, true, IMAGE_RGBA32F, {113, 45}, {16, 8}, 16 * 8 + 1});
}

TEST_P(Jetson, ErrorsAreCodesInJetsonsOrder) {
    GpuMat input(4, 4, CV_8UC3);
    const cv::Mat before(1, 12, CV_32F, cv::Scalar(untouched));
    GpuMat output(before);
    auto* floats = output.ptr<float>();
    const Job all_wrong{Function::mean, false, IMAGE_BGR8, {0, 4}, {2, 2}};
    EXPECT_EQ(convert(all_wrong, nullptr, floats, nullptr), cudaErrorInvalidDevicePointer);
    EXPECT_EQ(convert(all_wrong, input.data, nullptr, nullptr), cudaErrorInvalidDevicePointer);
    for (const Job& job : std::vector<Job>{{Function::mean, false, IMAGE_RGB8, {0, 4}, {2, 2}},
                                           {Function::norm, false, IMAGE_RGB8, {4, 0}, {2, 2}},
                                           {Function::norm, true, IMAGE_RGB8, {4, 4}, {0, 2}},
                                           {Function::norm_mean, true, IMAGE_RGB8, {4, 4}, {2, 0}},
                                           {Function::norm_mean, true, IMAGE_RGB8, {4, 4}, {-1, 2}},
                                           {Function::norm_mean, false, IMAGE_RGB8, {4, 4}, {2, 2}, 3},
                                           {Function::norm_mean, false, IMAGE_RGB8, {4, 4}, {2, 2}, -1},
                                           {Function::mean, true, IMAGE_UNKNOWN, {4, 4}, {2, 2}},
                                           {Function::mean, true, IMAGE_BGR8, {4, 4}, {2, 2}}}) {
        EXPECT_EQ(convert(job, input.data, floats, nullptr), cudaErrorInvalidValue);
    }
    EXPECT_NE(pixfuse::jetson::last_error().find("rgb8"), std::string::npos);
    pixfuse::jetson::set_device(pixfuse::Device::cuda(99));
    EXPECT_EQ(convert({Function::mean, false, IMAGE_RGB8, {4, 4}, {2, 2}}, input.data, floats, nullptr),
              cudaErrorUnknown);
    EXPECT_TRUE(same(output, before));
}

}  // namespace
}  // namespace compat_test
