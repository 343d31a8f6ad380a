#include "pixfuse/image.hpp"

#include "base/check.hpp"
#include "base/fail.hpp"
#include "pixfuse/eval.hpp"
#include "runtime/buffer.hpp"
#include "runtime/placement.hpp"

namespace pixfuse {
namespace {

using detail::Buffer;
using detail::Submission;

class PinnedAllocator final : public Allocator {
public:
    explicit PinnedAllocator(const cuda::Gpu& gpu) : gpu_(gpu) {}

    void* allocate(std::size_t bytes, NativeStream /*stream*/) override {
        void* data = nullptr;
        const cuda::Result result = cuda::OutsideCapture(gpu_)->cuMemHostAlloc(&data, bytes, cuda::host_alloc_portable);
        return result == cuda::success ? data : nullptr;
    }

    void deallocate(void* data, std::size_t /*bytes*/, NativeStream /*stream*/) noexcept override {
        cuda::clean_up([&] { cuda::OutsideCapture(gpu_)->cuMemFreeHost(data); });
    }

private:
    const cuda::Gpu& gpu_;
};

}  // namespace

Image detail::new_image(const Submission& submission, Shape shape, DType dtype, std::int64_t pitch) {
    check_shape("image", shape);
    AnyView view = unplaced(dtype, shape, {.device = submission.stream.device(), .pitch = pitch});
    auto buffer = std::make_shared<Buffer>("image", submission, bytes_of(view));
    view.data = buffer->data();
    return {view, std::move(buffer)};
}

Image::Image(const Stream& stream, Shape shape, DType dtype, std::int64_t pitch)
    : Image(detail::new_image(Submission(stream), shape, dtype, pitch)) {}

Image Image::pinned(const Stream& gpu, Shape shape, DType dtype) {
    if (!gpu.device().is_cuda()) {
        return {gpu, shape, dtype};
    }
    Image image(Stream::cpu().with_allocator(std::make_shared<PinnedAllocator>(gpu.queue()->cuda().gpu())), shape,
                dtype);
    image.buffer_->order_cpu_uses();
    return image;
}

Image Image::copy_of(const Stream& stream, const AnyView& source) {
    check_view("copy", source);
    Image image(stream, source.shape, source.dtype);
    copy(stream, image, source);
    return image;
}

Image Image::to(const Stream& stream) const {
    if (device() == stream.device()) {
        return *this;
    }
    Image image(stream, shape(), dtype());
    copy(stream, image, *this);
    return image;
}

const AnyView& Image::view(const Stream& stream) const {
    if (stream.device() != device()) {
        fail("view", "the image is on {}, but the stream is on the device {}", name_of(device()),
             name_of(stream.device()));
    }
    if (buffer_) {
        buffer_->use(Submission(stream), true);
    }
    return view_;
}

Stream Image::stream() const { return buffer_ ? buffer_->last_writer() : Stream::cpu(); }

std::vector<double> Statistic::values() const {
    const Stream cpu = Stream::cpu();
    std::vector<double> values(image_.shape().samples());
    const AnyView view = AnyView::interleaved(values.data(), DType::f64, image_.shape());
    if (image_.dtype() == DType::f64) {
        copy(cpu, view, image_);
    } else {
        eval_into(cpu, view, image_.to(cpu));
    }
    return values;
}

double Statistic::value() const {
    if (image_.shape().samples() != 1) {
        fail("value", "the statistic has {} channels of {} images: use value(channel, item) or values()",
             image_.channels(), image_.batch());
    }
    return values().front();
}

double Statistic::value(int channel, std::int64_t item) const {
    return Statistic(image_.share(image_.view().item(item).channel(channel))).value();
}

}  // namespace pixfuse
