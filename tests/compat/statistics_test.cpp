#include <cmath>
#include <opencv2/imgproc.hpp>

#include "fixture.hpp"

namespace compat_test {
namespace {

COMPAT_SUITE(Statistics, on_each_device_and_depth());
COMPAT_SUITE(StatisticsCorners, on_each_device());

constexpr std::array norm_types{cv::NORM_INF, cv::NORM_L1, cv::NORM_L2};

int extreme_depth(int depth) { return depth < CV_32F ? CV_32S : depth; }

cv::Mat cell(int type, const cv::Scalar& value) { return {1, 1, type, value}; }

cv::Scalar masked_sum(const cv::Mat& x, const cv::Mat& mask) {
    cv::Mat selected;
    x.copyTo(selected, mask);
    return cv::sum(selected);
}

TEST_P(Statistics, NormsPoolTheChannels) {
    for (const int type : norm_types) {
        in_variants([&] {
            const Pair x = noise();
            const Pair mask = random_mask();
            const double want = cv::norm(converted(x.host, CV_64F), type, mask.host);
            EXPECT_NEAR(gpu::norm(x.device, type, mask.device), want, want * 1e-12);
            GpuMat got;
            gpu::calcNorm(x.device, got, type, mask.device);
            EXPECT_TRUE(same(got, cell(type == cv::NORM_INF ? extreme_depth(depth()) : CV_64F, want), 1e-12));
        });
    }
}

TEST_P(Statistics, NormsOfDifferencesTakeEveryType) {
    for (const int type : norm_types) {
        in_variants([&] {
            const Pair a = noise();
            const Pair b = noise();
            const double want = cv::norm(converted(a.host, CV_64F), converted(b.host, CV_64F), type);
            const double tolerance = depth() == CV_32F ? 1e-6 : 1e-12;
            EXPECT_NEAR(gpu::norm(a.device, b.device, type), want, want * tolerance);
            GpuMat got;
            gpu::calcNormDiff(a.device, b.device, got, type);
            const bool narrow = type == cv::NORM_INF || (type == cv::NORM_L1 && a.host.type() == CV_8UC1);
            EXPECT_TRUE(same(got, cell(narrow ? extreme_depth(depth()) : CV_64F, want), tolerance));
        });
    }
}

TEST_P(Statistics, SumsAreByChannel) {
    const auto check = [&](auto blocking, auto on_stream, cv::Mat (*term)(const cv::Mat&)) {
        const auto once = [&] {
            const Pair x = noise(-2e4, 1e5);
            const Pair mask = random_mask();
            const cv::Scalar want = masked_sum(term(converted(x.host, CV_64F)), mask.host);
            const double tolerance = real() ? 1e-12 : 0;
            EXPECT_TRUE(same(blocking(x.device, mask.device), want, tolerance));
            GpuMat got;
            gpu::Stream stream;
            on_stream(x.device, got, mask.device, stream);
            EXPECT_TRUE(same(got, cell(CV_64FC(variant.channels), want), tolerance));
        };
        in_variants(once, 2 + depth() % 3);
    };
    check(gpu::sum, gpu::calcSum, [](const cv::Mat& x) { return x; });
    check(gpu::absSum, gpu::calcAbsSum, [](const cv::Mat& x) -> cv::Mat { return cv::abs(x); });
    check(gpu::sqrSum, gpu::calcSqrSum, [](const cv::Mat& x) -> cv::Mat { return x.mul(x); });
}

TEST_P(Statistics, ExtremesAndTheirFirstPlacesAgree) {
    const auto check = [&] {
        const Pair x = noise();
        const Pair mask = random_mask();
        cv::Scalar want;
        cv::Point want_min;
        cv::Point want_max;
        cv::minMaxLoc(x.host, &want[0], &want[1], &want_min, &want_max, mask.host);
        const cv::Mat values = row(extreme_depth(depth()), {want[0], want[1]});

        cv::Scalar got;
        gpu::minMax(x.device, &got[0], &got[1], mask.device);
        EXPECT_TRUE(same(got, want));
        GpuMat got_values;
        gpu::findMinMax(x.device, got_values, mask.device);
        EXPECT_TRUE(same(got_values, values));

        cv::Point got_min;
        cv::Point got_max;
        gpu::minMaxLoc(x.device, &got[1], &got[0], &got_min, &got_max, mask.device);
        EXPECT_TRUE(same(got, {want[1], want[0]}));
        EXPECT_EQ(got_min, want_min);
        EXPECT_EQ(got_max, want_max);
        GpuMat places;
        gpu::findMinMaxLoc(x.device, got_values, places, mask.device);
        EXPECT_TRUE(same(got_values, values.t()));
        const auto index = [&](cv::Point place) { return 1.0 * place.y * x.host.cols + place.x; };
        EXPECT_TRUE(same(places, row(CV_32S, {index(want_min), index(want_max)}).t()));
    };
    in_variants(check, 1);
}

TEST_P(Statistics, CountsMeansAndDeviationsAgree) {
    in_variants([&] {
        const Pair x = noise(-3, 100);
        const Pair mask = random_mask();
        x.device.rowRange(2, 5).upload(x.host.rowRange(2, 5).setTo(0));
        const int count = cv::countNonZero(x.host.reshape(1));
        EXPECT_EQ(gpu::countNonZero(x.device), count);
        GpuMat got;
        gpu::countNonZero(x.device, got);
        EXPECT_TRUE(same(got, cell(CV_32S, count)));

        cv::Scalar want_mean;
        cv::Scalar want_deviation;
        cv::meanStdDev(converted(x.host, CV_64F), want_mean, want_deviation, mask.host);
        cv::Scalar mean;
        cv::Scalar deviation;
        gpu::meanStdDev(x.device, mean, deviation, mask.device);
        EXPECT_TRUE(same(mean, want_mean, 1e-12));
        EXPECT_TRUE(same(deviation, want_deviation, 1e-11));
        variant.masked ? gpu::meanStdDev(x.device, got, mask.device) : gpu::meanStdDev(x.device, got);
        cv::Mat want;
        cv::hconcat(cell(CV_64FC(variant.channels), want_mean), cell(CV_64FC(variant.channels), want_deviation), want);
        EXPECT_TRUE(same(got, want, 1e-11));
    });
}

TEST_P(Statistics, RowsAndColumnsReduce) {
    for (int operation = cv::REDUCE_SUM; operation <= cv::REDUCE_MIN; ++operation) {
        in_variants([&] {
            const Pair x = noise();
            const int dim = variant.masked ? 1 : 0;
            const int dtype = !variant.region ? -1 : real() ? CV_64F : CV_32S;
            GpuMat got;
            cv::Mat want;
            gpu::reduce(x.device, got, dim, operation, dtype);
            cv::reduce(converted(x.host, CV_64F), want, dim, operation);
            // OpenCV multiplies by a reciprocal, which takes a mean that ends in .5 either way.
            const double tolerance = rounding(operation == cv::REDUCE_AVG ? 1 : 0);
            EXPECT_TRUE(same(got, converted(want, dtype < 0 ? depth() : dtype), tolerance)) << operation;
        });
    }
}

TEST_P(Statistics, NormalizeZeroesWhatTheMaskExcludes) {
    for (const int type : {cv::NORM_MINMAX, norm_types.at(depth() % 3)}) {
        const auto check = [&] {
            const Pair x = noise();
            const Pair mask = random_mask();
            const int dtype = type != cv::NORM_MINMAX ? CV_64F : variant.region ? CV_8U : -1;
            Pair out = noise();
            gpu::normalize(x.device, out.device, 120, 10, type, dtype, mask.device);
            cv::Mat want;
            cv::normalize(converted(x.host, CV_64F), want, 120, 10, type, CV_64F, mask.host);
            const int result = dtype < 0 ? depth() : dtype;
            EXPECT_TRUE(same(out.device, converted(want, result),
                             result < CV_32F    ? 1
                             : result == CV_32F ? 1e-6
                                                : 1e-12));
        };
        // OpenCV finds no masked extremes of several channels.
        in_variants(check, type == cv::NORM_MINMAX ? 1 : 3);
    }
}

TEST_P(Statistics, TablesGiveTheDeviationOfEachWindow) {
    in_variants([&] {
        const Pair x = noise(-1000, 1000);
        cv::Mat want_sums;
        cv::Mat want_squares;
        cv::integral(converted(x.host, CV_64F), want_sums, want_squares, CV_64F, CV_64F);
        GpuMat sums;
        GpuMat squares;
        gpu::integral(x.device, sums);
        gpu::sqrIntegral(x.device, squares);
        EXPECT_TRUE(same(sums, converted(want_sums, depth() == CV_8U ? CV_32S : CV_64F), real() ? 1e-12 : 0));
        EXPECT_TRUE(same(squares, want_squares, real() ? 1e-12 : 0));

        const cv::Rect window(2, 1, 7, 5);
        cv::Mat want(want_sums.size(), CV_32FC(variant.channels), cv::Scalar::all(0));
        for (int top = 0; top + window.br().y <= x.host.rows; ++top) {
            for (int left = 0; left + window.br().x <= x.host.cols; ++left) {
                cv::Scalar mean;
                cv::Scalar deviation;
                cv::meanStdDev(x.host(window + cv::Point(left, top)), mean, deviation);
                want(cv::Rect(left, top, 1, 1)) = deviation;
            }
        }
        GpuMat got(cv::Mat(want.size(), want.type(), cv::Scalar::all(-1)));
        gpu::rectStdDev(sums, squares, got, window);
        EXPECT_TRUE(same(got, want, 1e-6));
    });
}

TEST_P(StatisticsCorners, AnAllZeroMaskGivesWhatOpenCvDoesOnTheCpu) {
    const cv::Mat none = row(CV_8U, {0, 0, 0});
    for (const int type : {CV_8U, CV_32F}) {
        const cv::Mat x = row(type, {5, 6, 7});
        EXPECT_EQ(gpu::norm(x, cv::NORM_INF, none), 0);
        cv::Scalar values = cv::Scalar::all(1);
        cv::Point low;
        cv::Point high;
        gpu::minMax(x, &values[0], &values[1], none);
        gpu::minMaxLoc(x, &values[2], &values[3], &low, &high, none);
        EXPECT_TRUE(same(values, {}));
        EXPECT_EQ(low, cv::Point(-1, -1));
        EXPECT_EQ(high, cv::Point(-1, -1));
        GpuMat extremes;
        GpuMat places;
        gpu::findMinMaxLoc(x, extremes, places, none);
        EXPECT_TRUE(same(places, row(CV_32S, {-1, -1}).t()));
        gpu::meanStdDev(x, extremes, none);
        EXPECT_TRUE(same(extremes, row(CV_64F, {0, 0})));
    }
}

TEST_P(StatisticsCorners, ExtremesSkipNaNButNotInfinity) {
    const cv::Mat x = row(CV_32F, {nan, 1, -3, nan, 2});
    cv::Scalar values;
    cv::Point low;
    cv::Point high;
    gpu::minMaxLoc(x, &values[0], &values[1], &low, &high);
    EXPECT_TRUE(same(values, {-3, 2}));
    EXPECT_EQ(low, cv::Point(2, 0));
    EXPECT_EQ(high, cv::Point(4, 0));
    gpu::minMax(row(CV_32F, {-inf, nan, -inf}), nullptr, &values[1]);
    EXPECT_EQ(values[1], -inf);
    EXPECT_EQ(gpu::norm(x, cv::NORM_INF), 3);
    EXPECT_EQ(gpu::norm(x, row(CV_32F, {9, nan, 1, 0, 0}), cv::NORM_INF), 4);
    GpuMat got;
    gpu::reduce(x, got, 1, cv::REDUCE_MIN);
    EXPECT_TRUE(same(got, row(CV_32F, {-3})));
    gpu::reduce(x, got, 0, cv::REDUCE_MAX);
    EXPECT_TRUE(same(got, row(CV_32F, {-inf, 1, -3, -inf, 2})));
}

TEST_P(StatisticsCorners, TotalsPropagateNaN) {
    const cv::Mat x = row(CV_32F, {nan, 1, -0.0});
    EXPECT_TRUE(std::isnan(gpu::sum(x)[0]));
    EXPECT_TRUE(std::isnan(gpu::norm(x, cv::NORM_L2)));
    EXPECT_EQ(gpu::countNonZero(x), 2);
    GpuMat got;
    gpu::meanStdDev(x, got, row(CV_8U, {1, 1, 0}));
    EXPECT_TRUE(same(got, row(CV_64F, {nan, nan})));
}

TEST_P(StatisticsCorners, NormalizeScalesAroundNaN) {
    const cv::Mat x = row(CV_32F, {nan, 1, -4, nan, 4, 0});
    GpuMat got;
    gpu::normalize(x.reshape(3), got, 0, 8, cv::NORM_MINMAX, -1);
    EXPECT_TRUE(same(got, row(CV_32F, {nan, 5, 0, nan, 8, 4}).reshape(3)));
    gpu::normalize(x, got, 1, 0, cv::NORM_INF, -1, row(CV_8U, {1, 1, 1, 0, 0, 1}));
    EXPECT_TRUE(same(got, row(CV_32F, {nan, 0.25, -1, 0, 0, 0})));
}

TEST_P(StatisticsCorners, NormalizeKeepsAFixedTypeAndMapsAConstantToTheLowEnd) {
    cv::Mat_<float> got;
    gpu::normalize(row(CV_8U, {7, 7}), got, 0.5, 1, cv::NORM_MINMAX, -1);
    EXPECT_TRUE(same(got, row(CV_32F, {0.5, 0.5})));
}

TEST_P(StatisticsCorners, TheLowestIntegersCount) {
    EXPECT_EQ(gpu::norm(row(CV_8S, {-128, 9}), cv::NORM_INF), 128);
    const cv::Mat lowest = row(CV_32S, {INT_MIN, INT_MIN});
    EXPECT_EQ(gpu::norm(lowest, cv::NORM_INF), 0x1p31);
    double largest = 0;
    cv::Point place(5, 5);
    gpu::minMaxLoc(lowest, nullptr, &largest, nullptr, &place);
    EXPECT_EQ(largest, INT_MIN);
    EXPECT_EQ(place, cv::Point(0, 0));
}

TEST_P(StatisticsCorners, ExtremesPoolTheChannels) {
    cv::Scalar values;
    gpu::minMax(row(CV_8U, {9, 3, 200, 7, 8, 4}).reshape(3), &values[0], &values[1]);
    EXPECT_TRUE(same(values, {3, 200}));
}

TEST_P(StatisticsCorners, TotalsPass32Bits) {
    const GpuMat white(2160, 4096, CV_8UC1, cv::Scalar(255));
    const GpuMat black(white.size(), CV_8UC1, cv::Scalar(0));
    const double total = 2160.0 * 4096 * 255;
    EXPECT_EQ(gpu::norm(white, black, cv::NORM_L1), total);
    GpuMat got;
    gpu::calcNormDiff(white, black, got, cv::NORM_L1);
    EXPECT_TRUE(same(got, cell(CV_32S, INT_MAX)));
    gpu::integral(white, got);
    EXPECT_TRUE(same(got(cv::Rect(4096, 2160, 1, 1)), cell(CV_32S, total - 0x1p32)));
}

COMPAT_SUITE(Histograms, on_each_device());

TEST_P(Histograms, AMaskKeepsOpenCvsHalfOpenBins) {
    const cv::Mat host = row(CV_8U, {0, 49, 50, 99, 100, 100, 101});
    cv::Mat want;
    cv::calcHist(std::vector{host}, {0}, cv::noArray(), want, {2}, {0, 100});
    const pixfuse::Expr x = GpuMat(host).image();
    GpuMat got(1, 2, CV_32F);
    pixfuse::eval_into(gpu::Stream::Null(), got.image(), pixfuse::histogram(x, 2, {0, 100}, {.mask = x < 100}));
    EXPECT_TRUE(same(got, want.reshape(1, 1)));
}

}  // namespace
}  // namespace compat_test
