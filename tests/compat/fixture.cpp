#include "fixture.hpp"

#include <cmath>
#include <cstring>

namespace compat_test {
namespace {

constexpr int height = 45;
constexpr int width = 113;

}  // namespace

std::ostream& operator<<(std::ostream& out, const Instance& instance) {
    out << (instance.on_gpu ? "cuda" : "cpu");
    return instance.depth < 0 ? out : out << cv::depthToString(instance.depth) + std::strlen("CV");
}

std::vector<Instance> on_each_device() { return {{false}, {true}}; }

std::vector<Instance> on_each_device_and_depth() {
    std::vector<Instance> instances;
    for (const bool on_gpu : {false, true}) {
        for (int depth = CV_8U; depth <= CV_64F; ++depth) {
            instances.push_back({on_gpu, depth});
        }
    }
    return instances;
}

void Compat::SetUp() {
    if (GetParam().on_gpu && gpu::getCudaEnabledDeviceCount() == 0) {
        GTEST_SKIP() << "needs a GPU: " << pixfuse::cuda_info().problem;
    }
    gpu::setDevice(GetParam().on_gpu ? pixfuse::Device::cuda() : pixfuse::Device::cpu());
    turn_ = depth() + static_cast<int>(std::strlen(testing::UnitTest::GetInstance()->current_test_info()->name()));
}

void Compat::in_variants(const std::function<void()>& check, int most_channels) {
    constexpr int count = 8;
    turn_ += 3;
    for (int index = 0; index < count; ++index) {
        if (!GetParam().on_gpu || index == turn_ % count) {
            variant = {(index & 1) != 0 ? most_channels : 1, (index & 2) != 0, (index & 4) != 0};
            SCOPED_TRACE(cv::format("%d channels, region %d, masked %d", variant.channels,
                                    static_cast<int>(variant.region), static_cast<int>(variant.masked)));
            check();
        }
    }
    variant = {};
}

Pair Compat::noise(double low, double high, int channels) {
    cv::Mat host(height, width, CV_MAKETYPE(depth(), channels == 0 ? variant.channels : channels));
    random_.fill(host, cv::RNG::UNIFORM, cv::Scalar::all(low), cv::Scalar::all(high), true);
    return placed(host);
}

Pair Compat::random_mask() {
    if (!variant.masked) {
        return {};
    }
    cv::Mat host(height, width, CV_8UC1);
    random_.fill(host, cv::RNG::UNIFORM, 0, 3);
    return placed(host);
}

Pair Compat::placed(const cv::Mat& host) const {
    if (!variant.region) {
        return {host, GpuMat(host)};
    }
    const cv::Rect region({3, 1}, host.size());
    cv::Mat whole(host.size() + cv::Size(8, 3), host.type(), cv::Scalar::all(99));
    host.copyTo(whole(region));
    return {host, GpuMat(whole)(region)};
}

cv::Mat on_host(const GpuMat& matrix) {
    cv::Mat host;
    matrix.download(host);
    return host;
}

cv::Mat converted(const cv::Mat& matrix, int depth) {
    cv::Mat result;
    matrix.convertTo(result, depth);
    return result;
}

testing::AssertionResult same(const cv::Mat& got, const cv::Mat& want, double tolerance) {
    if (got.size() != want.size() || got.type() != want.type() || want.empty()) {
        return testing::AssertionFailure() << "got " << got.size() << " of " << cv::typeToString(got.type()) << ", not "
                                           << want.size() << " of " << cv::typeToString(want.type());
    }
    const cv::Mat ours = converted(got, CV_64F);
    const cv::Mat theirs = converted(want, CV_64F);
    const std::size_t count = theirs.total() * theirs.channels();
    const auto* a = ours.ptr<double>();
    const auto* b = theirs.ptr<double>();
    double largest = 0;
    for (std::size_t i = 0; i < count; ++i) {
        largest = std::isfinite(b[i]) ? std::fmax(largest, std::fabs(b[i])) : largest;
    }
    const double allowed = want.depth() >= CV_32F ? tolerance * largest : tolerance;
    for (std::size_t i = 0; i < count; ++i) {
        if (a[i] != b[i] && !(std::isnan(a[i]) && std::isnan(b[i])) && !(std::fabs(a[i] - b[i]) <= allowed)) {
            return testing::AssertionFailure() << "sample " << i << " is " << a[i] << ", not " << b[i];
        }
    }
    return testing::AssertionSuccess();
}

testing::AssertionResult same(const GpuMat& got, const cv::Mat& want, double tolerance) {
    return same(on_host(got), want, tolerance);
}

testing::AssertionResult same(const cv::Scalar& got, const cv::Scalar& want, double tolerance) {
    return same(cv::Mat(got), cv::Mat(want), tolerance);
}

cv::Mat row(int depth, const std::vector<double>& samples) { return converted(cv::Mat(samples).reshape(1, 1), depth); }

testing::AssertionResult throws(const std::function<void()>& call, const std::vector<std::string>& words) {
    try {
        call();
    } catch (const cv::Exception& error) {
        for (const std::string& word : words) {
            if (error.msg.find(word) == std::string::npos) {
                return testing::AssertionFailure() << "'" << word << "' is not in: " << error.msg;
            }
        }
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace compat_test
