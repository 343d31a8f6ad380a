#pragma once

// What every function does around its expression: bring the inputs to the stream's device, allocate the outputs, send
// those on the host back, and wait if the stream is the default one.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

#include "pixfuse/compat/opencv/gpu_mat.hpp"
#include "pixfuse/eval.hpp"
#include "pixfuse/pointwise.hpp"

namespace pixfuse::cvcompat::detail {

inline bool is_empty(In array) { return array.ours != nullptr ? array.ours->empty() : array.theirs.empty(); }

/// The type that an output cannot change, or -1.
inline int fixed_type(Out dst) {
    if (dst.ours != nullptr) {
        return dst.resizable == nullptr ? dst.ours->type() : -1;
    }
    return dst.theirs.fixedType() ? dst.theirs.type() : -1;
}

/// Where a result is computed: the caller's pixels if they fit and are on the device, and otherwise new ones, so that
/// a call that fails leaves its output as it was.
struct Target {
    const Output* output = nullptr;
    Image image;
    Image existing;  ///< The caller's pixels on any device, if they fit.
    cv::Mat held;

    [[nodiscard]] bool fits() const { return existing.view().data != nullptr; }
};

class Call {
public:
    Call(const char* function, const Stream& on) : stream(on), function_(function) {}

    [[noreturn]] void fail(const std::string& message, cv::Error::Code code = cv::Error::StsBadArg) const {
        detail::fail(function_, message, code);
    }

    /// An input, wherever it is.
    [[nodiscard]] Image borrow(In array, const char* name = "src") const {
        if (array.number) {
            fail(cv::format("%s must be a matrix, not a number", name));
        }
        if (is_empty(array)) {
            fail(cv::format("%s is empty", name));
        }
        return array.ours != nullptr ? array.ours->image() : pixels_of(array.theirs, array.held);
    }

    /// An input on the stream's device. Only host matrices are moved there.
    [[nodiscard]] Image read(In array, const char* name = "src") const {
        const Image image = borrow(array, name);
        if (array.ours != nullptr || image.device().is_cuda()) {
            require_device(image, name);
        }
        return image.to(stream);
    }

    /// No expression for an empty matrix. With `per_channel`, the mask may also have the channels of `shape`.
    [[nodiscard]] Expr read_mask(In array, const Shape& shape, bool per_channel = false) const {
        if (!array.number && is_empty(array)) {
            return {};
        }
        const Image mask = read(array, "mask");
        const int channels = per_channel && mask.channels() > 1 ? shape.channels : 1;
        if (size_of(mask.dtype()) != 1 || mask.shape() != Shape{shape.height, shape.width, channels}) {
            fail("the mask must be " + describe(extent_of(shape), CV_8UC(channels)) + ", but it is " + describe(mask));
        }
        return mask;
    }

    void require_same(const Image& a, const Image& b) const {
        if (a.shape() != b.shape() || a.dtype() != b.dtype()) {
            fail_to_match(a, b, "the same size and type");
        }
    }

    [[noreturn]] void fail_to_match(const Image& a, const Image& b, const std::string& need) const {
        fail("the inputs must have " + need + ", but one is " + describe(a) + " and another " + describe(b),
             a.height() == b.height() && a.width() == b.width() ? cv::Error::StsUnmatchedFormats
                                                                : cv::Error::StsUnmatchedSizes);
    }

    /// An output's pixels if they fit the result. One that does not, and cannot be allocated again, is refused.
    [[nodiscard]] Target inspect(Out dst, const Shape& shape, DType dtype) const {
        Target target;
        target.output = &dst;
        if (dst.ours == nullptr && !dst.theirs.needed()) {
            fail("dst must be a matrix, not noArray()");
        }
        const cv::Size size = extent_of(shape);
        const int type = type_for(dtype, shape.channels);
        const bool ours = dst.ours != nullptr;
        const cv::Size old_size = ours ? dst.ours->size() : dst.theirs.size();
        const int old_type = ours ? dst.ours->type() : dst.theirs.type();
        if (old_size == size && old_type == type) {
            target.existing = ours ? dst.ours->image() : pixels_of(dst.theirs, target.held);
        } else if (ours && dst.resizable == nullptr) {
            fail("dst is const or a temporary, so it must be " + describe(size, type) + ", but it is " +
                 describe(old_size, old_type));
        }
        return target;
    }

    [[nodiscard]] Target open(Out dst, const Shape& shape, DType dtype) const {
        Target target = inspect(dst, shape, dtype);
        if (target.fits() && (dst.ours != nullptr || target.existing.device().is_cuda())) {
            require_device(target.existing, "dst");
        }
        const bool in_place = target.fits() && target.existing.device() == stream.device();
        target.image = in_place ? target.existing : Image(stream, shape, dtype);
        return target;
    }

    /// Hands a finished result to the caller. A `cvcompat::GpuMat` of another size or type takes over `target.image`.
    void close(Target& target) const {
        const Output& dst = *target.output;
        if (!target.fits() && dst.ours != nullptr) {
            *dst.resizable = GpuMat(target.image);
            return;
        }
        if (!target.fits()) {
            dst.theirs.create(extent_of(target.image.shape()), type_of(target.image));
            target.existing = pixels_of(dst.theirs, target.held);
            if (target.existing.shape() != target.image.shape()) {
                // A `std::vector` is a row, even when it was asked for a column.
                target.existing = target.existing.share(target.existing.view().transpose());
            }
        }
        if (target.existing.view() != target.image.view()) {
            pixfuse::copy(stream, target.existing, target.image);
        }
    }

    /// What `mask` leaves out keeps its value, or is 0 in an output that had to be allocated.
    [[nodiscard]] Expr masked(const Expr& result, const Expr& mask, const Image& existing) const {
        if (!mask.has_value()) {
            return result;
        }
        return existing.view().data != nullptr
                   ? pixfuse::where(mask, pixfuse::cast(result, existing.dtype()), existing.to(stream))
                   : pixfuse::where(mask, result, 0);
    }

    void write(Out dst, const Expr& result, DType dtype, const Expr& mask = {}) const {
        Target target = open(dst, result.shape(), dtype);
        eval_into(stream, target.image, masked(result, mask, target.existing));
        close(target);
    }

    /// Two statistics as a matrix of 1 row and 2 columns.
    void write_pair(Out dst, const Expr& first, const Expr& second, DType dtype) const {
        Target target = open(dst, {1, 2, first.shape().channels}, dtype);
        eval_into(stream, {cell(target.image, 0, 0), cell(target.image, 0, 1)}, first, second);
        close(target);
    }

    /// Waits for statistics of one channel count, which come to the host in one copy.
    template <class... Rest>
    [[nodiscard]] auto fetch(const Expr& first, const Rest&... rest) const {
        constexpr int count = 1 + sizeof...(Rest);
        const int channels = first.shape().channels;
        if (channels > 4) {
            fail(cv::format("a cv::Scalar holds 4 channels, but src has %d: use the form with a dst", channels));
        }
        const Image results(stream, {1, count, channels}, DType::f64);
        int column = 0;
        eval_into(stream, {cell(results, 0, 0), (static_cast<void>(rest), cell(results, 0, ++column))...}, first,
                  rest...);
        std::array<double, 4 * count> samples{};
        pixfuse::copy(stream, AnyView::interleaved(samples.data(), DType::f64, results.shape()), results);
        std::array<cv::Scalar, count> values{};
        for (int index = 0; index < count; ++index) {
            std::copy_n(samples.data() + index * channels, channels, values[index].val);
        }
        return values;
    }

    static Image cell(const Image& image, int row, int column) { return image.crop({column, row, 1, 1}); }

    const pixfuse::Stream& stream;

private:
    void require_device(const Image& image, const char* name) const {
        if (image.device() != stream.device()) {
            fail(std::string(name) + " is on " + name_of(image.device()) + ", but the stream is on " +
                 name_of(stream.device()) + ": call setDevice, or pass a stream of that device");
        }
    }

    [[nodiscard]] Image pixels_of(cv::InputArray array, cv::Mat& held) const {
        if (array.isGpuMat()) {
            const auto& matrix = *static_cast<const cv::cuda::GpuMat*>(array.getObj());
            return {view_of(matrix, Device::cuda(stream.device().index)), nullptr};
        }
        held = array.getMat();
        return {view_of(held, Device::cpu()), nullptr};
    }

    const char* function_;
};

/// Runs the body of a function that writes matrices.
template <class Body>
void run(const char* function, const Stream& stream, const Body& body) {
    translating_errors(function, [&] {
        const Call call(function, stream);
        body(call);
        if (!stream) {
            call.stream.synchronize();
        }
    });
}

/// Runs the body of a function that returns values, which it has waited for.
template <class Body>
auto ask(const char* function, const Body& body) {
    return translating_errors(function, [&] { return body(Call(function, Stream::Null())); });
}

/// The dtype that a `dtype` or `rtype` argument asks for; a negative one leaves the `usual`.
inline DType dtype_or(int type, DType usual) { return type < 0 ? usual : dtype_for(type); }

}  // namespace pixfuse::cvcompat::detail
