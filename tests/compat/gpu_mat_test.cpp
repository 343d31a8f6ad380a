#include <dlfcn.h>

#include <chrono>
#include <thread>

#include "fixture.hpp"
#include "pixfuse/pixfuse.hpp"

namespace compat_test {
namespace {

namespace px = pixfuse;

COMPAT_SUITE(Copies, on_each_device_and_depth());
COMPAT_SUITE(Matrices, on_each_device());
COMPAT_SUITE(BadInput, on_each_device());

/// What a program does to CUDA itself.
template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    ASSERT_EQ(reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...), 0) << name;
}

TEST_P(Copies, AMaskMayHaveAChannelForEach) {
    const Pair x = noise(-1e5, 1e5, 3);
    const cv::Mat mask = x.host > 40;
    for (Pair to : {noise(-1e5, 1e5, 3), Pair{}}) {
        x.device.copyTo(to.device, GpuMat(mask));
        x.host.copyTo(to.host, mask);
        EXPECT_TRUE(same(to.device, to.host));
        EXPECT_TRUE(same(to.device.setTo({1, 2, 3}, mask), to.host.setTo(cv::Scalar(1, 2, 3), mask)));
    }
    GpuMat out;
    EXPECT_CV_ERROR(x.device.copyTo(out, cv::Mat(mask.size(), CV_8UC2)), "mask", "CV_8UC3", "CV_8UC2");
}

TEST_P(Copies, SetToAndCopyToFollowTheMask) {
    in_variants([&] {
        const Pair x = noise();
        const Pair mask = random_mask();
        Pair out = noise();
        const cv::Scalar value(-5.5, 16777217, 0.1);
        out.device.setTo(value, mask.device);
        EXPECT_TRUE(same(out.device, out.host.setTo(value, mask.host)));
        for (Pair to : {noise(), Pair{}}) {
            x.device.copyTo(to.device, mask.device);
            x.host.copyTo(to.host, mask.host);
            EXPECT_TRUE(same(to.device, to.host));
        }
    });
}

TEST_P(Copies, ConvertToRoundsAndSaturates) {
    for (int result = CV_8U; result <= CV_64F; ++result) {
        if (GetParam().on_gpu && result % 4 != (depth() + 1) % 4) {
            continue;
        }
        in_variants([&] {
            const Pair x = noise();
            const double alpha = variant.masked ? 0.5 : 1;
            const double beta = variant.masked ? -20 : 0;
            GpuMat got;
            cv::Mat want;
            x.device.convertTo(got, result, alpha, beta);
            // OpenCV scales some pairs of depths in floats.
            converted(x.host, CV_64F).convertTo(want, CV_64F, alpha, beta);
            EXPECT_TRUE(
                same(got, converted(want, result), result < CV_32F && depth() == CV_32F && variant.masked ? 1 : 0))
                << result;
        });
    }
}

TEST_P(Copies, TransposeAndFlipWorkInPlace) {
    in_variants([&] {
        Pair x = noise();
        cv::Mat want;
        for (const int code : {0, 1, -1}) {
            if (!GetParam().on_gpu || code + 1 == depth() % 3) {
                gpu::flip(x.device, x.device, code);
                cv::flip(x.host, x.host, code);
                EXPECT_TRUE(same(x.device, x.host)) << code;
            }
        }
        const cv::Rect square(1, 2, 40, 40);
        gpu::transpose(x.device(square), x.device(square));
        cv::transpose(x.host(square), x.host(square));
        gpu::transpose(x.device, x.device);
        cv::transpose(x.host, want);
        EXPECT_TRUE(same(x.device, want));
    });
}

TEST_P(Copies, MergeUndoesSplit) {
    in_variants([&] {
        const Pair x = noise(-1e5, 1e5, variant.channels + 1);
        std::vector<GpuMat> planes;
        std::vector<cv::Mat> want;
        gpu::split(x.device, planes);
        cv::split(x.host, want);
        ASSERT_EQ(planes.size(), want.size());
        for (std::size_t index = 0; index < want.size(); ++index) {
            EXPECT_TRUE(same(planes[index], want[index]));
        }
        GpuMat merged;
        gpu::merge(planes, merged);
        EXPECT_TRUE(same(merged, x.host));
    });
}

TEST_P(Matrices, CreateKeepsMemoryThatFits) {
    GpuMat x(3, 5, CV_16SC3);
    EXPECT_EQ(x.size(), cv::Size(5, 3));
    EXPECT_EQ(x.elemSize(), 6U);
    EXPECT_EQ(x.step1(), 15U);
    EXPECT_TRUE(x.isContinuous());
    const GpuMat shared = x;
    x.create(3, 5, CV_16SC3);
    EXPECT_EQ(x.data, shared.data);
    x.create(3, 5, CV_16UC3);
    EXPECT_NE(x.data, shared.data);
    x.create(0, 5, CV_8U);
    EXPECT_TRUE(x.empty());
}

TEST_P(Matrices, RegionsShareAndOutliveTheirMatrix) {
    GpuMat whole(6, 8, CV_8UC1, cv::Scalar(1));
    const GpuMat copy = whole.clone();
    GpuMat part = whole(cv::Rect(2, 1, 4, 3));
    EXPECT_EQ(part.ptr(1), whole.ptr(2) + 2);
    EXPECT_FALSE(part.isContinuous());
    gpu::add(part, 4, whole(cv::Range(1, 4), cv::Range(2, 6)));
    whole.release();
    cv::Size size;
    cv::Point offset;
    part.locateROI(size, offset);
    EXPECT_EQ(size, cv::Size(8, 6));
    EXPECT_EQ(offset, cv::Point(2, 1));
    EXPECT_EQ(gpu::sum(part.row(1))[0], 20);
    EXPECT_EQ(gpu::sum(part.adjustROI(9, 9, 9, 9))[0], 48 + 4 * 12);
    EXPECT_TRUE(same(copy.reshape(2, 3), cv::Mat(3, 8, CV_8UC2, cv::Scalar::all(1))));
}

TEST_P(Matrices, AssignedFieldsDescribeTheMatrix) {
    const GpuMat fives(2, 2, CV_8UC1, cv::Scalar(5));
    GpuMat x(2, 2, CV_8UC1, cv::Scalar(1));
    x.data = fives.data;
    EXPECT_EQ(gpu::sum(x.row(0))[0], 10);
    EXPECT_EQ(gpu::sum(x.reshape(2))[1], 10);
    EXPECT_EQ(GpuMat(x).adjustROI(1, 1, 1, 1).data, fives.data);

    const GpuMat whole(row(CV_8U, {1, 2, 3, 4, 5, 6}).reshape(1, 3));
    x = whole;
    x.data += x.step;
    x.rows = 2;
    x.cols = 1;
    EXPECT_TRUE(same(x.col(0), row(CV_8U, {3, 5}).t()));
    EXPECT_CV_ERROR(x.row(2), "rows");
    EXPECT_TRUE(same(x.adjustROI(9, 9, 9, 9), on_host(whole)));
    x.cols = 6;
    x.rows = 1;
    EXPECT_TRUE(same(x.colRange(3, 6), row(CV_8U, {4, 5, 6})));

    GpuMat described;
    described.flags = CV_8UC2;
    described.rows = 2;
    described.cols = 1;
    described.step = 4;
    described.data = whole.data;
    EXPECT_TRUE(same(gpu::sum(described.row(1)), {5, 6}));
}

TEST_P(Matrices, AHostMatrixMadeFromOneDownloadsIt) {
    GpuMat x(row(CV_16S, {1, -2, 3}));
    const cv::Mat host(x);
    x.setTo(7);
    EXPECT_TRUE(same(host, row(CV_16S, {1, -2, 3})));
    EXPECT_TRUE(same(cv::Mat(x.col(1)), row(CV_16S, {7})));
    EXPECT_TRUE(static_cast<cv::Mat>(GpuMat()).empty());
    static_assert(!std::is_convertible_v<GpuMat, cv::Mat>);
}

TEST_P(Matrices, ReleasingOneWaitsForTheProgramsOwnWork) {
    if (!GetParam().on_gpu) {
        GTEST_SKIP() << "work on the CPU is never pending";
    }
    const cv::Mat ones(512, 512, CV_8UC1, cv::Scalar(1));
    gpu::Stream ours;
    gpu::Stream theirs;
    GpuMat next;
    {
        GpuMat dropped;
        dropped.upload(ones, ours);
        ours.waitForCompletion();
        void (*const sleep)(void*) = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
        call_driver("cuLaunchHostFunc", theirs.cudaPtr(), sleep, nullptr);
        call_driver("cuMemsetD8Async", dropped.data, uchar{9}, ones.total(), theirs.cudaPtr());
    }
    next.upload(ones, ours);
    theirs.waitForCompletion();
    EXPECT_TRUE(same(next, ones));
}

TEST_P(Matrices, KernelsGetThePointerThePitchAndTheSize) {
    GpuMat whole(cv::Mat(row(CV_32F, {1, 2, 3, 4, 5, 6})).reshape(1, 2));
    const gpu::PtrStepSzf argument = whole.colRange(1, 3);
    EXPECT_EQ(argument.ptr(1), whole.ptr<float>(1) + 1);
    const GpuMat borrowed(argument.rows, argument.cols, CV_32FC1, argument.data, argument.step);
    EXPECT_TRUE(same(borrowed, row(CV_32F, {2, 3, 5, 6}).reshape(1, 2)));
}

TEST_P(Matrices, HostArraysOfEveryKindGoInAndOut) {
    cv::Mat out(1, 6, CV_8U, cv::Scalar(9));
    gpu::add(std::vector<uchar>{1, 2, 3}, cv::Mat::ones(1, 3, CV_8U) * 10, out.colRange(2, 5), row(CV_8U, {1, 0, 1}));
    EXPECT_TRUE(same(out, row(CV_8U, {9, 9, 11, 9, 13, 9})));
    gpu::transpose(out, out);
    EXPECT_TRUE(same(out, row(CV_8U, {9, 9, 11, 9, 13, 9}).t()));
    std::vector<int> values;
    cv::Vec2i places;
    gpu::findMinMaxLoc(out, values, places);
    EXPECT_EQ(values, (std::vector{9, 13}));
    EXPECT_EQ(places, cv::Vec2i(0, 4));
}

TEST_P(Matrices, AnEmptySourceGivesAnEmptyCopy) {
    GpuMat x(2, 2, CV_8U);
    x.upload(cv::Mat());
    EXPECT_TRUE(x.empty());
    cv::Mat host(2, 2, CV_8U);
    x.download(host);
    EXPECT_TRUE(host.empty());
    EXPECT_TRUE(x.setTo(1).clone().empty());
}

TEST_P(Matrices, WorkFollowsTheDataFromStreamToStream) {
    const cv::Mat frame(1080, 1920, CV_8UC1, cv::Scalar(0));
    gpu::Stream first;
    gpu::Stream second = gpu::StreamAccessor::wrapStream(gpu::StreamAccessor::getStream(first));
    gpu::Stream third(std::size_t{1});
    EXPECT_TRUE(first);
    EXPECT_FALSE(gpu::Stream::Null());
    GpuMat x;
    x.upload(frame, first);
    for (int step = 0; step < 90; ++step) {
        gpu::add(x, 1, x, cv::noArray(), -1, step % 3 == 0 ? first : step % 3 == 1 ? second : third);
    }
    cv::Mat total;
    gpu::calcSum(x, total, cv::noArray(), first);
    first.waitForCompletion();
    EXPECT_EQ(total.at<double>(0), 90.0 * frame.total());
}

TEST_P(Matrices, AStreamWaitsForTheProgramsOwnWorkOnTheDefaultStream) {
    const GpuMat memory(GetParam().on_gpu ? 8192 : 64, 8192, CV_8UC1, cv::Scalar(0));
    // pixfuse orders nothing for memory that it only borrows.
    const GpuMat x(memory.size(), memory.type(), memory.data);
    gpu::Stream stream;
    cv::Mat total;
    gpu::calcSum(x, total, cv::noArray(), stream);
    for (int step = 0; step < 90; ++step) {
        px::eval_into(gpu::Stream::Null(), x.image(), x.image() + 1);
    }
    gpu::calcSum(x, total, cv::noArray(), stream);
    EXPECT_EQ(total.at<double>(0), 90.0 * x.size().area());
}

TEST_P(Matrices, AnOutputBelongsToTheStreamThatWroteIt) {
    gpu::Stream stream;
    GpuMat x(4, 4, CV_8U, cv::Scalar(16));
    GpuMat root;
    gpu::sqrt(x, root, stream);
    x.setTo(1, stream);
    EXPECT_EQ(root.image().stream().native(), stream.cudaPtr());
    EXPECT_EQ(x.image().stream().native(), stream.cudaPtr());
    EXPECT_EQ(gpu::sum(root)[0], 64);
}

TEST_P(Matrices, DeviceZeroAndTheCurrentDeviceCanAlwaysBeSet) {
    const int mine = gpu::getDevice();
    gpu::setDevice(0);
    EXPECT_EQ(gpu::getDevice(), gpu::getCudaEnabledDeviceCount() > 0 ? 0 : -1);
    gpu::setDevice(mine);
    EXPECT_EQ(gpu::getDevice(), mine);
    EXPECT_CV_ERROR(gpu::setDevice(-2), "'setDevice'");
    EXPECT_EQ(GpuMat(1, 1, CV_8U).image().device().is_cuda(), GetParam().on_gpu);
}

TEST_P(Matrices, TheCurrentDeviceIsCudas) {
    if (!GetParam().on_gpu) {
        GTEST_SKIP() << "the CPU is not one of CUDA's devices";
    }
    // A new thread has no context until a device is set.
    std::thread([] {
        const int last = gpu::getCudaEnabledDeviceCount() - 1;
        gpu::setDevice(last);
        int current = -1;
        call_driver("cuCtxGetDevice", &current);
        EXPECT_EQ(current, last);
        for (const int index : {0, last}) {
            px::set_current_cuda_device(index);
            EXPECT_EQ(gpu::getDevice(), index);
            const GpuMat x(1, 1, CV_8U, cv::Scalar(3));
            EXPECT_EQ(x.image().device(), px::Device::cuda(index));
            EXPECT_EQ(gpu::view(cv::cuda::GpuMat(1, 1, CV_8U, x.data)).device, px::Device::cuda(index));
        }
    }).join();
}

TEST_P(Matrices, EachThreadHasItsOwnDevice) {
    const int mine = gpu::getDevice();
    EXPECT_EQ(mine, GetParam().on_gpu ? 0 : -1);
    std::thread([] {
        EXPECT_EQ(gpu::getDevice(), gpu::getCudaEnabledDeviceCount() > 0 ? 0 : -1);
        gpu::setDevice(px::Device::cpu());
        EXPECT_FALSE(GpuMat(1, 1, CV_8U).image().device().is_cuda());
    }).join();
    EXPECT_EQ(gpu::getDevice(), mine);
}

TEST_P(Matrices, ExpressionsReadAndGiveThemWithoutACopy) {
    cv::Mat host = row(CV_16U, {1, 2, 3, 4, 5, 6}).reshape(1, 2);
    const px::AnyView view = gpu::view(host.colRange(1, 3));
    px::eval_into(px::Stream::cpu(), view, px::Expr(view) * 10);
    EXPECT_TRUE(same(host, row(CV_16U, {1, 20, 30, 4, 50, 60}).reshape(1, 2)));

    const px::Image result = px::eval(gpu::Stream::Null(), GpuMat(host).image() / 2);
    const GpuMat halved(result);
    EXPECT_EQ(halved.data, result.view().data);
    EXPECT_TRUE(same(halved, row(CV_32F, {0.5, 10, 15, 2, 25, 30}).reshape(1, 2)));
    EXPECT_CV_ERROR(GpuMat(result.share(result.view().transpose())), "transposed");
}

TEST_P(Matrices, OpenCvsOwnGpuMatIsUsedWhereItIs) {
    const GpuMat memory(row(CV_8U, {4, 9, 16}));
    cv::cuda::GpuMat theirs(1, 3, CV_8UC1, memory.data);
    EXPECT_EQ(gpu::view(theirs).data, memory.data);
    EXPECT_TRUE(gpu::view(theirs).device.is_cuda());
    if (GetParam().on_gpu) {
        gpu::sqrt(theirs, theirs);
        EXPECT_TRUE(same(memory, row(CV_8U, {2, 3, 4})));
    } else {
        EXPECT_CV_ERROR(gpu::sum(theirs), "src is on cuda:0", "stream is on cpu");
    }
}

TEST_P(BadInput, IsNamedAndLeavesTheOutputAlone) {
    const GpuMat grey(cv::Mat(4, 6, CV_8UC1, cv::Scalar(1)));
    const GpuMat colour(4, 6, CV_8UC3);
    const GpuMat floats(4, 6, CV_32FC1);
    const GpuMat small(3, 6, CV_8UC1);
    GpuMat out(row(CV_16S, {7}));
    cv::Point place;
    EXPECT_CV_ERROR(gpu::sqrt(GpuMat(), out), "'sqrt'", "src is empty");
    EXPECT_CV_ERROR(gpu::sum(cv::Mat()), "'sum'", "src is empty");
    EXPECT_CV_ERROR(gpu::abs(3, out), "not a number");
    EXPECT_CV_ERROR(gpu::abs(grey, cv::noArray()), "noArray");
    EXPECT_CV_ERROR(gpu::abs(grey, small.rowRange(0, 2)), "4 rows x 6 columns of CV_8UC1", "2 rows");
    EXPECT_CV_ERROR(gpu::abs(cv::Mat(std::vector{2, 2, 2}, CV_8U), out), "2 dimensions");
    EXPECT_CV_ERROR(gpu::add(grey, small, out), "'add'", "4 rows", "3 rows");
    EXPECT_CV_ERROR(gpu::add(grey, floats, out), "CV_8UC1", "CV_32FC1");
    EXPECT_CV_ERROR(gpu::add(colour, grey, out, cv::noArray(), CV_16S), "channels");
    EXPECT_CV_ERROR(gpu::add(1, 2, out), "both scalars");
    EXPECT_CV_ERROR(gpu::add(grey, cv::Matx33f(), out), "at most 4");
    EXPECT_CV_ERROR(gpu::add(grey, grey, out, small), "mask", "3 rows");
    EXPECT_CV_ERROR(gpu::bitwise_and(grey, floats, out), "CV_32FC1");
    EXPECT_CV_ERROR(gpu::calcSum(grey, out, floats), "mask", "CV_32FC1");
    EXPECT_CV_ERROR(gpu::meanStdDev(grey, out, colour), "mask", "CV_8UC3");
    EXPECT_CV_ERROR(gpu::sum(GpuMat(2, 2, CV_8UC(5))), "4 channels");
    EXPECT_CV_ERROR(gpu::calcNorm(grey, out, cv::NORM_HAMMING), "NORM_L2");
    EXPECT_CV_ERROR(gpu::norm(grey, floats), "CV_32FC1");
    EXPECT_CV_ERROR(gpu::normalize(grey, out, 0, inf, cv::NORM_MINMAX, -1), "finite");
    EXPECT_CV_ERROR(gpu::normalize(grey, out, nan, 1, cv::NORM_MINMAX, -1), "finite");
    EXPECT_CV_ERROR(gpu::minMaxLoc(colour, nullptr, nullptr, &place, nullptr), "1 channel");
    EXPECT_CV_ERROR(gpu::reduce(grey, out, 2, cv::REDUCE_SUM), "dim");
    EXPECT_CV_ERROR(gpu::reduce(grey, out, 0, 7), "REDUCE_SUM");
    EXPECT_CV_ERROR(gpu::compare(grey, grey, out, 6), "CMP_EQ");
    EXPECT_CV_ERROR(gpu::threshold(grey, out, 0, 255, 8), "THRESH_BINARY");
    EXPECT_CV_ERROR(gpu::magnitude(floats, out), "2 channels");
    EXPECT_CV_ERROR(gpu::merge({grey, floats}, out), "depth");
    EXPECT_CV_ERROR(gpu::merge({}, out), "no matrices");
    EXPECT_CV_ERROR(gpu::rectStdDev(floats, floats, out, {0, 0, 6, 1}), "'rectStdDev'", "window");
    EXPECT_CV_ERROR(gpu::rectStdDev(floats, floats.rowRange(0, 3), out, {0, 0, 1, 1}), "shapes differ");
    EXPECT_CV_ERROR(out.create(-1, 4, CV_8U), "'create'");
    EXPECT_CV_ERROR(out.create(1, 1, CV_8UC(17)), "16 channels");
    EXPECT_CV_ERROR(grey(cv::Rect(3, 0, 4, 1)), "roi");
    EXPECT_CV_ERROR(gpu::setDevice(99), "'setDevice'");
    EXPECT_TRUE(same(out, row(CV_16S, {7})));
}

}  // namespace
}  // namespace compat_test
