// A cv::cuda program that finds the edges of a photo. Two lines differ from the original: the include and the alias.
// It builds on an OpenCV without CUDA, and runs on the CPU where there is no GPU. docs/guides/migration.md has its
// CMake project.

#include <iostream>
#include <opencv2/imgcodecs.hpp>
#include <pixfuse/compat/opencv.hpp>  // was <opencv2/cudaarithm.hpp>

namespace gpu = pixfuse::cvcompat;  // was cv::cuda

namespace {

/// The gradient's length, from each pixel's differences with its neighbours to the right and below.
gpu::GpuMat edges_of(const gpu::GpuMat& grey, gpu::Stream& stream) {
    const cv::Rect inner(0, 0, grey.cols - 1, grey.rows - 1);
    gpu::GpuMat dx;
    gpu::GpuMat dy;
    gpu::GpuMat edges;
    gpu::subtract(grey(inner + cv::Point(1, 0)), grey(inner), dx, cv::noArray(), CV_32F, stream);
    gpu::subtract(grey(inner + cv::Point(0, 1)), grey(inner), dy, cv::noArray(), CV_32F, stream);
    gpu::magnitude(dx, dy, edges, stream);
    return edges;
}

void inspect(const cv::Mat& photo, cv::Mat& picture) {
    gpu::Stream stream;
    gpu::GpuMat grey;
    grey.upload(photo, stream);
    const gpu::GpuMat edges = edges_of(grey, stream);
    gpu::GpuMat strong;
    gpu::compare(edges, 32, strong, cv::CMP_GT, stream);
    gpu::GpuMat stretched;
    gpu::normalize(edges, stretched, 0, 255, cv::NORM_MINMAX, CV_8U, cv::noArray(), stream);
    stretched.download(picture, stream);
    stream.waitForCompletion();

    cv::Scalar mean;
    cv::Scalar deviation;
    gpu::meanStdDev(grey, mean, deviation);
    double strongest = 0;
    cv::Point place;
    gpu::minMaxLoc(edges, nullptr, &strongest, nullptr, &place);
    std::cout << "device: " << (gpu::getCudaEnabledDeviceCount() > 0 ? "GPU" : "CPU") << '\n'
              << "mean: " << mean[0] << '\n'
              << "deviation: " << deviation[0] << '\n'
              << "strongest edge: " << strongest << " at " << place << '\n'
              << "strong edges: " << gpu::countNonZero(strong) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 3) {
        std::cerr << "usage: from_opencv PHOTO EDGES\n";
        return 2;
    }
    try {
        const cv::Mat photo = cv::imread(argv[1], cv::IMREAD_GRAYSCALE);
        if (photo.rows < 2 || photo.cols < 2) {
            std::cerr << "from_opencv: " << argv[1] << " is not a readable image of at least 2 x 2 pixels\n";
            return 1;
        }
        cv::Mat picture;
        inspect(photo, picture);
        if (!cv::imwrite(argv[2], picture)) {
            std::cerr << "from_opencv: cannot write " << argv[2] << '\n';
            return 1;
        }
    } catch (const cv::Exception& error) {
        std::cerr << "from_opencv: " << error.what();
        return 1;
    }
    return 0;
}
