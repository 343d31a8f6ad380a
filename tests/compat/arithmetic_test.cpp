#include <cmath>
#include <opencv2/imgproc.hpp>

#include "fixture.hpp"

namespace compat_test {
namespace {

COMPAT_SUITE(Arithmetic, on_each_device_and_depth());
COMPAT_SUITE(ArithmeticCorners, on_each_device());

/// OpenCV's CPU functions take only floats, so the reference runs in doubles and is converted back.
cv::Mat in_doubles(const cv::Mat& x, double (*function)(double), int depth) {
    cv::Mat_<double> samples = converted(x, CV_64F).reshape(1);
    for (double& sample : samples) {
        sample = function(sample);
        sample = depth < CV_32F ? std::fmin(std::fmax(sample, INT_MIN), INT_MAX) : sample;
    }
    return converted(cv::Mat(samples).reshape(x.channels()), depth);
}

TEST_P(Arithmetic, AbsAndSqrSaturate) {
    in_variants([&] {
        const Pair x = noise();
        GpuMat got;
        cv::Mat want;
        gpu::abs(x.device, got);
        cv::absdiff(x.host, cv::Scalar::all(0), want);
        EXPECT_TRUE(same(got, want));
        gpu::sqr(x.device, got);
        EXPECT_TRUE(same(got, in_doubles(x.host, [](double v) { return v * v; }, depth())));
    });
}

TEST_P(Arithmetic, SqrtExpAndLogRoundToNearest) {
    in_variants([&] {
        const Pair x = noise(1, 2000);
        const Pair small = noise(-6, 7);
        GpuMat got;
        gpu::sqrt(x.device, got);
        EXPECT_TRUE(same(got, in_doubles(x.host, std::sqrt, depth())));
        gpu::log(x.device, got);
        EXPECT_TRUE(same(got, in_doubles(x.host, std::log, depth()), rounding()));
        gpu::exp(small.device, got);
        EXPECT_TRUE(same(got, in_doubles(small.host, std::exp, depth()), rounding()));
    });
}

TEST_P(Arithmetic, PowKeepsTheSignOfOddPowers) {
    in_variants([&] {
        const Pair x = noise(-40, 40);
        const Pair positive = noise(0, 100);
        GpuMat got;
        cv::Mat want;
        gpu::pow(x.device, 3, got);
        cv::pow(x.host, 3, want);
        EXPECT_TRUE(same(got, want, rounding()));
        gpu::pow(positive.device, 1.25, got);
        EXPECT_TRUE(
            same(got, in_doubles(positive.host, [](double v) { return std::pow(v, 1.25); }, depth()), rounding()));
    });
}

TEST_P(Arithmetic, AddAndSubtractLeaveWhatTheMaskExcludes) {
    in_variants([&] {
        const Pair a = noise();
        const Pair b = noise();
        const Pair mask = random_mask();
        Pair out = noise();
        gpu::add(a.device, b.device, out.device, mask.device);
        cv::add(a.host, b.host, out.host, mask.host);
        EXPECT_TRUE(same(out.device, out.host));

        const cv::Scalar scalar(100, -7, 31);
        Pair fresh;
        gpu::subtract(scalar, a.device, fresh.device, mask.device, CV_32F);
        cv::subtract(scalar, a.host, fresh.host, mask.host, CV_32F);
        EXPECT_TRUE(same(fresh.device, fresh.host));
    });
}

TEST_P(Arithmetic, MultiplyAndDivideScale) {
    in_variants([&] {
        const Pair a = noise(-120, 120);
        const Pair b = noise(1, 100);
        GpuMat got;
        cv::Mat want;
        gpu::multiply(a.device, b.device, got, variant.masked ? 0.25 : 1);
        cv::multiply(a.host, b.host, want, variant.masked ? 0.25 : 1);
        EXPECT_TRUE(same(got, want, rounding()));
        gpu::divide(a.device, b.device, got, 3, variant.masked ? CV_64F : -1);
        cv::divide(a.host, b.host, want, 3, variant.masked ? CV_64F : -1);
        EXPECT_TRUE(same(got, want, variant.masked ? 1e-14 : rounding()));
    });
}

TEST_P(Arithmetic, AbsdiffMinAndMaxTakeMatricesAndScalars) {
    const auto check = [&](auto ours, void (*theirs)(cv::InputArray, cv::InputArray, cv::OutputArray)) {
        in_variants([&] {
            const Pair a = noise();
            const Pair b = noise();
            const cv::Scalar scalar(40, 3, 77);
            GpuMat got;
            cv::Mat want;
            if (variant.masked) {
                ours(a.device, scalar, got, gpu::Stream::Null());
                theirs(a.host, scalar, want);
            } else {
                ours(a.device, b.device, got, gpu::Stream::Null());
                theirs(a.host, b.host, want);
            }
            EXPECT_TRUE(same(got, want));
        });
    };
    check(gpu::absdiff, cv::absdiff);
    check(gpu::min, cv::min);
    check(gpu::max, cv::max);
}

TEST_P(Arithmetic, AddWeightedAndMagnitudeAgree) {
    in_variants([&] {
        const Pair a = noise();
        const Pair b = noise();
        GpuMat got;
        cv::Mat want;
        gpu::addWeighted(a.device, 0.75, b.device, -0.25, 10, got);
        cv::addWeighted(a.host, 0.75, b.host, -0.25, 10, want);
        EXPECT_TRUE(same(got, want, rounding()));

        const int floats = depth() == CV_64F ? CV_64F : CV_32F;
        cv::magnitude(converted(a.host, floats), converted(b.host, floats), want);
        if (variant.channels == 1) {
            cv::Mat pairs;
            cv::merge(std::vector{a.host, b.host}, pairs);
            gpu::magnitude(placed(pairs).device, got);
        } else {
            gpu::magnitude(a.device, b.device, got);
        }
        EXPECT_TRUE(same(got, want, depth() == CV_64F ? 1e-14 : 1e-6));
    });
}

TEST_P(Arithmetic, CompareGives255) {
    for (int relation = cv::CMP_EQ; relation <= cv::CMP_NE; ++relation) {
        if (GetParam().on_gpu && relation % 3 != depth() % 3) {
            continue;
        }
        in_variants([&] {
            const Pair a = noise(-4, 5);
            const Pair b = noise(-4, 5);
            const double number = variant.region ? 2.5 : 2;
            GpuMat got;
            cv::Mat want;
            if (variant.masked) {
                gpu::compare(a.device, number, got, relation);
                cv::compare(a.host, number, want, relation);
            } else {
                gpu::compare(a.device, b.device, got, relation);
                cv::compare(a.host, b.host, want, relation);
            }
            EXPECT_TRUE(same(got, want)) << "relation " << relation;
        });
    }
}

TEST_P(Arithmetic, ThresholdHasFiveTypes) {
    for (int type = cv::THRESH_BINARY; type <= cv::THRESH_TOZERO_INV; ++type) {
        if (GetParam().on_gpu && type % 3 != depth() % 3) {
            continue;
        }
        in_variants([&] {
            const Pair x = noise(-50, 50);
            const double top = depth() == CV_32S ? 123456789 : 100.1;
            GpuMat got;
            cv::Mat want;
            EXPECT_EQ(gpu::threshold(x.device, got, 20.75, top, type), real() ? 20.75 : 20);
            // OpenCV has no threshold for these two.
            const bool lacking = depth() == CV_8S || depth() == CV_32S;
            cv::threshold(lacking ? converted(x.host, CV_64F) : x.host, want, lacking ? 20 : 20.75, top, type);
            EXPECT_TRUE(same(got, converted(want, depth()))) << "type " << type;
        });
    }
}

TEST_P(Arithmetic, BitOperationsTakeFloatsToo) {
    const auto check = [&](auto ours, auto theirs, bool with_scalar) {
        in_variants([&] {
            const Pair a = noise();
            const Pair b = noise();
            const Pair mask = random_mask();
            const cv::Scalar scalar(77, -3, 300);
            Pair out = noise();
            if (with_scalar) {
                ours(scalar, a.device, out.device, mask.device, gpu::Stream::Null());
                theirs(scalar, a.host, out.host, mask.host);
            } else {
                ours(a.device, b.device, out.device, mask.device, gpu::Stream::Null());
                theirs(a.host, b.host, out.host, mask.host);
            }
            const cv::Mat got = on_host(out.device);
            ASSERT_EQ(got.type(), out.host.type());
            EXPECT_TRUE(std::equal(got.datastart, got.dataend, out.host.datastart));
        });
    };
    check(gpu::bitwise_and, cv::bitwise_and, depth() % 2 == 0);
    check(gpu::bitwise_or, cv::bitwise_or, depth() % 2 == 1);
    check(gpu::bitwise_xor, cv::bitwise_xor, true);
    check([](auto& a, auto&, auto& out, auto& mask, auto& stream) { gpu::bitwise_not(a, out, mask, stream); },
          [](auto& a, auto&, auto& out, auto& mask) { cv::bitwise_not(a, out, mask); }, false);
}

TEST_P(ArithmeticCorners, WhatCvCudaWrapsSaturates) {
    GpuMat got;
    gpu::abs(row(CV_16S, {-32768, 9, -4}), got);
    EXPECT_TRUE(same(got, row(CV_16S, {32767, 9, 4})));
    gpu::abs(row(CV_32S, {INT_MIN, 1}), got);
    EXPECT_TRUE(same(got, row(CV_32S, {INT_MAX, 1})));
    gpu::sqr(row(CV_16U, {255, 256, 50000}), got);
    EXPECT_TRUE(same(got, row(CV_16U, {65025, 65535, 65535})));
    gpu::pow(row(CV_8S, {-6, 5}), 3, got);
    EXPECT_TRUE(same(got, row(CV_8S, {-128, 125})));
}

TEST_P(ArithmeticCorners, SpecialValuesFollowC) {
    GpuMat got;
    gpu::pow(row(CV_64F, {-4, 0, 1e200}), 1.5, got);
    EXPECT_TRUE(same(got, row(CV_64F, {nan, 0, 1e300}), 1e-14));
    gpu::pow(row(CV_32F, {0, -2}), 0, got);
    EXPECT_TRUE(same(got, row(CV_32F, {1, 1})));
    gpu::sqrt(row(CV_16S, {3, -1}), got);
    EXPECT_TRUE(same(got, row(CV_16S, {2, 0})));
    gpu::log(row(CV_16S, {0, -1}), got);
    EXPECT_TRUE(same(got, row(CV_16S, {-32768, 0})));
}

TEST_P(ArithmeticCorners, MinAndMaxSkipNaN) {
    const cv::Mat a = row(CV_32F, {nan, 2, nan, 5});
    const cv::Mat b = row(CV_32F, {1, nan, nan, 4});
    GpuMat got;
    gpu::min(a, b, got);
    EXPECT_TRUE(same(got, row(CV_32F, {1, 2, nan, 4})));
    gpu::max(a, b, got);
    EXPECT_TRUE(same(got, row(CV_32F, {1, 2, nan, 5})));
}

TEST_P(ArithmeticCorners, DividingByZeroGivesZero) {
    GpuMat got;
    gpu::divide(row(CV_32F, {1, 0, 6}), row(CV_32F, {0, -0.0, 4}), got);
    EXPECT_TRUE(same(got, row(CV_32F, {0, 0, 1.5})));
    gpu::divide(100, row(CV_8U, {0, 8, 40}), got);
    EXPECT_TRUE(same(got, row(CV_8U, {0, 12, 2})));
}

TEST_P(ArithmeticCorners, ANumberIsForEveryChannelAndAScalarForEach) {
    const GpuMat x(2, 2, CV_8UC3, {10, 20, 30});
    GpuMat got;
    gpu::multiply(x, 0.5, got);
    EXPECT_TRUE(same(got, cv::Mat(2, 2, CV_8UC3, {5, 10, 15})));
    gpu::add(x, cv::Scalar(5), got);
    EXPECT_TRUE(same(got, cv::Mat(2, 2, CV_8UC3, {15, 20, 30})));
    gpu::add(x, cv::Vec3b(1, 2, 250), got);
    EXPECT_TRUE(same(got, cv::Mat(2, 2, CV_8UC3, {11, 22, 255})));
}

TEST_P(ArithmeticCorners, DepthsMixWhenTheResultsIsNamedOrOneIsAWeight) {
    GpuMat got;
    gpu::multiply(GpuMat(2, 2, CV_8UC4, {10, 20, 30, 200}), GpuMat(2, 2, CV_32FC1, cv::Scalar(1.5)), got);
    EXPECT_TRUE(same(got, cv::Mat(2, 2, CV_8UC4, {15, 30, 45, 255})));
    gpu::add(row(CV_8U, {200, 1}), row(CV_32F, {0x1p-30, 2}), got, cv::noArray(), CV_64F);
    EXPECT_TRUE(same(got, row(CV_64F, {200 + 0x1p-30, 3})));
}

TEST_P(ArithmeticCorners, AddWeightedGivesTheLaterDepth) {
    GpuMat got;
    gpu::addWeighted(row(CV_8U, {1}), 1, row(CV_32F, {1.5}), 1, 0, got);
    EXPECT_TRUE(same(got, row(CV_32F, {2.5})));
    gpu::addWeighted(GpuMat(row(CV_16S, {-300})), 1, GpuMat(row(CV_8U, {200})), 0.5, 0, got);
    EXPECT_TRUE(same(got, row(CV_16S, {-200})));
    EXPECT_CV_ERROR(gpu::addWeighted(row(CV_16F, {1}), 1, row(CV_64F, {1}), 1, 0, got), "CV_16FC1", "CV_64FC1");
    EXPECT_CV_ERROR(gpu::addWeighted(row(CV_8U, {1}), 1, row(CV_32F, {1, 2}), 1, 0, got), "same size");
}

TEST_P(ArithmeticCorners, AScalarAndTheScaleRoundOnlyOnce) {
    const cv::Mat white = row(CV_8U, {255});
    GpuMat got;
    gpu::multiply(white, cv::Scalar(233.7), got, 249.3, CV_32F);
    EXPECT_TRUE(same(got, row(CV_32F, {14856660})));
    gpu::multiply(233.7, white, got, 249.3, CV_32F);
    EXPECT_TRUE(same(got, row(CV_32F, {14856660})));

    // Neither the scalars nor the scales fit f32, but what they make together does.
    const cv::Mat x = row(CV_32F, {4, 0});
    gpu::multiply(x, 0x1p200, got, 0x1p-199);
    EXPECT_TRUE(same(got, row(CV_32F, {8, 0})));
    gpu::divide(x, 0x1p200, got, 0x1p199);
    EXPECT_TRUE(same(got, row(CV_32F, {2, 0})));
    gpu::divide(0x1p200, x, got, 0x1p-199);
    EXPECT_TRUE(same(got, row(CV_32F, {0.5, 0})));
    for (const double divisor : {0, 3}) {
        gpu::divide(x, divisor, got, 0);
        EXPECT_TRUE(same(got, row(CV_32F, {0, 0})));
    }
}

TEST_P(ArithmeticCorners, ThresholdReturnsWhatOpenCvDoes) {
    GpuMat got;
    cv::Mat want;
    for (const int depth : {CV_16S, CV_32F}) {
        const cv::Mat x = row(depth, {-3, -2, 5});
        EXPECT_EQ(gpu::threshold(x, got, -2.5, 9, cv::THRESH_TRUNC), cv::threshold(x, want, -2.5, 9, cv::THRESH_TRUNC));
        EXPECT_TRUE(same(got, want));
    }
}

TEST_P(ArithmeticCorners, HalvesAreTaken) {
    GpuMat got;
    gpu::sqrt(row(CV_16F, {4, 2.25}), got);
    EXPECT_TRUE(same(got, row(CV_16F, {2, 1.5})));
    EXPECT_EQ(gpu::sum(got)[0], 3.5);
}

}  // namespace
}  // namespace compat_test
