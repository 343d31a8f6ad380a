#pragma once

// Runs a test with each device as the current one, and compares its matrices with those of OpenCV on the CPU.

#include <gtest/gtest.h>

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "pixfuse/compat/opencv.hpp"

namespace compat_test {

namespace gpu = pixfuse::cvcompat;
using gpu::GpuMat;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr float nan = std::numeric_limits<float>::quiet_NaN();

/// Named `cpu`, `cuda_16S` and so on.
struct Instance {
    bool on_gpu = false;
    int depth = -1;
};

std::ostream& operator<<(std::ostream& out, const Instance& instance);

std::vector<Instance> on_each_device();
std::vector<Instance> on_each_device_and_depth();

/// The same pixels on the host and on the device.
struct Pair {
    cv::Mat host;
    GpuMat device;
};

/// One way to call a function.
struct Variant {
    int channels = 1;
    bool region = false;  ///< The matrices are regions of larger ones, at odd offsets.
    bool masked = false;
};

class Compat : public testing::TestWithParam<Instance> {
protected:
    void SetUp() override;

    static int depth() { return GetParam().depth; }
    static bool real() { return depth() >= CV_32F; }

    /// The relative error to allow in a result of this test's depth, computed in floats; `integers` is absolute.
    static double rounding(double integers = 0) { return !real() ? integers : depth() == CV_32F ? 1e-5 : 1e-12; }

    /// Runs `check` in every variant on the CPU. Each compiles new kernels on a GPU, so there it runs in one, which
    /// changes with the depth and from call to call.
    void in_variants(const std::function<void()>& check, int most_channels = 3);

    /// Random samples of the test's depth, in the current variant: from [low, high) as far as the depth reaches.
    Pair noise(double low = -1e5, double high = 1e5, int channels = 0);

    /// Empty unless the current variant is masked.
    Pair random_mask();

    /// `host`, uploaded as the current variant asks.
    [[nodiscard]] Pair placed(const cv::Mat& host) const;

    Variant variant;

private:
    cv::RNG random_{1};
    int turn_ = 0;
};

cv::Mat on_host(const GpuMat& matrix);
cv::Mat converted(const cv::Mat& matrix, int depth);

/// The same size and type, and the same samples, NaN too. `tolerance` is absolute for integers, and for floats a share
/// of the largest magnitude.
testing::AssertionResult same(const cv::Mat& got, const cv::Mat& want, double tolerance = 0);
testing::AssertionResult same(const GpuMat& got, const cv::Mat& want, double tolerance = 0);
testing::AssertionResult same(const cv::Scalar& got, const cv::Scalar& want, double tolerance = 0);

/// One row of samples, converted to `depth`.
cv::Mat row(int depth, const std::vector<double>& samples);

/// Whether `call` throws `cv::Exception`, with all of `words` in its message.
testing::AssertionResult throws(const std::function<void()>& call, const std::vector<std::string>& words);

}  // namespace compat_test

// NOLINTBEGIN(bugprone-macro-parentheses): `suite` names a class.
#define COMPAT_SUITE(suite, instances) \
    class suite : public Compat {};    \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(instances), testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)

#define EXPECT_CV_ERROR(call, ...) EXPECT_TRUE(throws([&] { static_cast<void>(call); }, {__VA_ARGS__}))
