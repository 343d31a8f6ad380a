#pragma once

// The device matrix. The members that move pixels are defined in copies.hpp.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <opencv2/core.hpp>
#include <opencv2/core/cuda_types.hpp>
#include <utility>

#include "pixfuse/compat/opencv/allocation.hpp"
#include "pixfuse/compat/opencv/arrays.hpp"
#include "pixfuse/compat/opencv/stream.hpp"
#include "pixfuse/compat/opencv/views.hpp"

namespace pixfuse::cvcompat {

// What a kernel takes by value. These are OpenCV's own, which need no CUDA build.
using cv::cuda::PtrStep;
using cv::cuda::PtrStepb;
using cv::cuda::PtrStepf;
using cv::cuda::PtrStepi;
using cv::cuda::PtrStepSz;
using cv::cuda::PtrStepSzb;
using cv::cuda::PtrStepSzf;
using cv::cuda::PtrStepSzi;

/// A matrix on the device that was current when it was allocated. Copies and regions share its pixels. The public
/// fields alone describe it, so a program may assign them.
class GpuMat {
public:
    GpuMat() = default;

    /// There is no move, which would leave `data` behind without its memory.
    GpuMat(const GpuMat&) = default;
    GpuMat& operator=(const GpuMat&) = default;

    GpuMat(cv::Size size, int type) { create(size, type); }
    GpuMat(int height, int width, int type) { create(height, width, type); }
    GpuMat(cv::Size size, int type, const cv::Scalar& value) : GpuMat(size, type) { setTo(value); }
    GpuMat(int height, int width, int type, const cv::Scalar& value) : GpuMat({width, height}, type, value) {}

    /// Borrows the caller's memory on the current device.
    GpuMat(cv::Size size, int type, void* pixels, std::size_t pitch = cv::Mat::AUTO_STEP)
        : GpuMat(cv::Mat(size, type, pixels, pitch), std::make_shared<detail::Allocation>(borrowed_memory())) {}
    GpuMat(int height, int width, int type, void* pixels, std::size_t pitch = cv::Mat::AUTO_STEP)
        : GpuMat({width, height}, type, pixels, pitch) {}

    GpuMat(const GpuMat& whole, cv::Range row_range, cv::Range column_range)
        : GpuMat(whole.header()(row_range, column_range), whole.memory_) {}
    GpuMat(const GpuMat& whole, cv::Rect region) : GpuMat(whole.header()(region), whole.memory_) {}

    /// Uploads.
    template <class T>
        requires(std::is_class_v<T> && std::convertible_to<const T&, cv::InputArray>)
    explicit GpuMat(const T& array) {
        upload(array);
    }

    /// Shares the pixels of one interleaved image, such as `pixfuse::eval` returns.
    explicit GpuMat(const Image& image) : GpuMat(header_of(image), std::make_shared<detail::Allocation>(image)) {}

    /// Allocates, unless the size and the type are these already. Rows have no padding.
    void create(cv::Size size, int type) {
        if (!empty() && size == this->size() && CV_MAT_TYPE(type) == this->type()) {
            return;
        }
        *this = detail::translating_errors("create", [&] {
            const pixfuse::Stream& stream = Stream::Null();
            const Image image(stream, {size.height, size.width, CV_MAT_CN(type)}, detail::dtype_for(type));
            // The memory is allocated in stream order, and the program's own kernel may come on any stream.
            stream.synchronize();
            return GpuMat(image);
        });
    }
    void create(int height, int width, int type) { create({width, height}, type); }

    void release() { *this = GpuMat(); }
    void swap(GpuMat& other) noexcept { std::swap(*this, other); }

    void upload(detail::In src, Stream& stream = Stream::Null());

    /// Returns when the pixels have arrived, on any stream.
    void download(detail::Out dst, Stream& stream = Stream::Null()) const;

    /// Downloads, for `cv::Mat host(matrix)`.
    explicit operator cv::Mat() const;

    [[nodiscard]] GpuMat clone() const;
    void copyTo(detail::Out dst, Stream& stream = Stream::Null()) const;

    /// Here and in `setTo`, a mask may have a channel for each of the matrix's.
    void copyTo(detail::Out dst, detail::In mask, Stream& stream = Stream::Null()) const;

    GpuMat& setTo(const cv::Scalar& value, Stream& stream = Stream::Null());
    GpuMat& setTo(const cv::Scalar& value, detail::In mask, Stream& stream = Stream::Null());

    /// `alpha * x + beta`, rounded and saturated to the depth of `type`, or to this one's if `type` is negative.
    void convertTo(detail::Out dst, int type, double alpha = 1, double beta = 0, Stream& stream = Stream::Null()) const;
    void convertTo(detail::Out dst, int type, double alpha, Stream& stream) const;
    void convertTo(detail::Out dst, int type, Stream& stream) const;

    GpuMat operator()(cv::Range row_range, cv::Range column_range) const { return {*this, row_range, column_range}; }
    GpuMat operator()(cv::Rect region) const { return {*this, region}; }
    [[nodiscard]] GpuMat rowRange(cv::Range range) const { return {*this, range, cv::Range::all()}; }
    [[nodiscard]] GpuMat colRange(cv::Range range) const { return {*this, cv::Range::all(), range}; }
    [[nodiscard]] GpuMat rowRange(int start, int end) const { return rowRange({start, end}); }
    [[nodiscard]] GpuMat colRange(int start, int end) const { return colRange({start, end}); }
    [[nodiscard]] GpuMat row(int y) const { return rowRange(y, y + 1); }
    [[nodiscard]] GpuMat col(int x) const { return colRange(x, x + 1); }

    [[nodiscard]] GpuMat reshape(int new_channels, int new_rows = 0) const {
        return {header().reshape(new_channels, new_rows), memory_};
    }
    void locateROI(cv::Size& whole, cv::Point& offset) const { header().locateROI(whole, offset); }
    GpuMat& adjustROI(int top, int bottom, int left, int right) {
        return *this = GpuMat(header().adjustROI(top, bottom, left, right), memory_);
    }

    template <class T = uchar>
    [[nodiscard]] T* ptr(int y = 0) {
        return reinterpret_cast<T*>(data + y * step);
    }
    template <class T = uchar>
    [[nodiscard]] const T* ptr(int y = 0) const {
        return reinterpret_cast<const T*>(data + y * step);
    }
    [[nodiscard]] void* cudaPtr() const { return data; }

    template <class T>
    operator PtrStepSz<T>() const {
        return {rows, cols, reinterpret_cast<T*>(data), step};
    }
    template <class T>
    operator PtrStep<T>() const {
        return {reinterpret_cast<T*>(data), step};
    }

    /// The same pixels, as an operand or an output of pixfuse's expressions.
    [[nodiscard]] Image image() const {
        const auto share = [&](const Image& memory) { return memory.share(detail::view_of(*this, memory.device())); };
        return detail::translating_errors("image",
                                          [&] { return memory_ ? share(memory_->image) : share(borrowed_memory()); });
    }

    [[nodiscard]] int type() const { return CV_MAT_TYPE(flags); }
    [[nodiscard]] int depth() const { return CV_MAT_DEPTH(flags); }
    [[nodiscard]] int channels() const { return CV_MAT_CN(flags); }
    [[nodiscard]] std::size_t elemSize() const { return CV_ELEM_SIZE(flags); }
    [[nodiscard]] std::size_t elemSize1() const { return CV_ELEM_SIZE1(flags); }
    [[nodiscard]] std::size_t step1() const { return step / elemSize1(); }
    [[nodiscard]] cv::Size size() const { return {cols, rows}; }
    [[nodiscard]] bool empty() const { return data == nullptr; }
    [[nodiscard]] bool isContinuous() const { return rows <= 1 || step == cols * elemSize(); }

    int flags = 0;
    int rows = 0;
    int cols = 0;
    std::size_t step = 0;
    uchar* data = nullptr;

    /// The bounds of the whole matrix that this is a region of.
    uchar* datastart = nullptr;
    const uchar* dataend = nullptr;

private:
    GpuMat(const cv::Mat& header, std::shared_ptr<const detail::Allocation> memory) : flags(header.flags) {
        if (!header.empty()) {
            rows = header.rows;
            cols = header.cols;
            step = header.step[0];
            data = header.data;
            datastart = const_cast<uchar*>(header.datastart);
            dataend = header.dataend;
            memory_ = std::move(memory);
        }
    }

    /// Stands for memory on the current device that pixfuse does not own.
    static Image borrowed_memory() { return {{.device = detail::current_device()}, nullptr}; }

    /// A `cv::Mat` header whose pixels are never read. Regions and `reshape` use it for OpenCV's arithmetic and checks.
    [[nodiscard]] cv::Mat header() const {
        if (empty()) {
            return {};
        }
        cv::Mat result(rows, cols, type(), data, rows > 1 ? step : std::size_t{cv::Mat::AUTO_STEP});
        result.step[0] = std::max(result.step[0], step);
        if (std::less_equal<>()(datastart, result.datastart) && std::less_equal<>()(result.dataend, dataend)) {
            result.datastart = datastart;
            result.dataend = dataend;
        }
        return result;
    }

    static cv::Mat header_of(const Image& image) {
        const Strides& by = image.view().strides;
        const int sample = size_of(image.dtype());
        const std::int64_t pixel = std::int64_t{sample} * image.channels();
        const bool interleaved = (image.channels() == 1 || by.channel == sample) &&
                                 (image.width() <= 1 || by.pixel == pixel) &&
                                 (image.height() <= 1 || by.row >= pixel * image.width());
        if (image.batch() != 1 || !interleaved) {
            detail::fail("GpuMat", "the image must be a batch of one, interleaved, and neither flipped nor transposed");
        }
        const int type = detail::type_of(image);
        if (detail::dtype_for(type) != image.dtype()) {
            detail::fail("GpuMat", "this OpenCV has no depth for " + std::string(name_of(image.dtype())));
        }
        return {detail::extent_of(image.shape()), type, image.view().data,
                static_cast<std::size_t>(image.height() > 1 ? by.row : 0)};
    }

    std::shared_ptr<const detail::Allocation> memory_;
};

inline void swap(GpuMat& a, GpuMat& b) noexcept { a.swap(b); }

}  // namespace pixfuse::cvcompat
