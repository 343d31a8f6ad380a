#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "pixfuse/stream.hpp"
#include "pixfuse/view.hpp"

namespace pixfuse {

namespace detail {
class Buffer;
}

/// Owned pixels on one device. Copies share them. The memory is released in stream order, after its last use.
/// pixfuse orders its own uses of an image across streams; `view(stream)` does so for the caller's.
class Image {
public:
    /// An empty u8 image on the CPU.
    Image() = default;

    /// Uninitialised, interleaved pixels on the stream's device. `pitch` is the bytes from one row to the next; by
    /// default rows have no padding, which lets most work treat the image as one long row.
    Image(const Stream& stream, Shape shape, DType dtype, std::int64_t pitch = 0);

    /// Page-locked CPU memory, which `gpu` copies at full speed and uploads from without blocking.
    static Image pinned(const Stream& gpu, Shape shape, DType dtype);

    /// A copy of any view, from any device, on the stream's device.
    static Image copy_of(const Stream& stream, const AnyView& source);

    /// This image on the stream's device: an upload, a download (which waits), or itself if it is there already.
    [[nodiscard]] Image to(const Stream& stream) const;

    /// The pixels, for use on the stream that last wrote them.
    [[nodiscard]] const AnyView& view() const { return view_; }

    /// The pixels, for reading and writing on `stream`, which is made to wait for their earlier uses.
    [[nodiscard]] const AnyView& view(const Stream& stream) const;

    template <class T, int C = 1>
    [[nodiscard]] View<T, C> view() const {
        return View<T, C>(view_);
    }

    template <class T, int C = 1>
    [[nodiscard]] View<T, C> view(const Stream& stream) const {
        return View<T, C>(view(stream));
    }

    /// An image that shares this one's memory. `part` must come from `view()`, by cropping, flipping and so on.
    [[nodiscard]] Image share(const AnyView& part) const { return {part, buffer_}; }
    [[nodiscard]] Image crop(Box box) const { return share(view_.crop(box)); }
    [[nodiscard]] Image item(std::int64_t first, std::int64_t count = 1) const {
        return share(view_.item(first, count));
    }

    /// The stream that last wrote the pixels.
    [[nodiscard]] Stream stream() const;

    [[nodiscard]] const Shape& shape() const { return view_.shape; }
    [[nodiscard]] std::int64_t height() const { return view_.shape.height; }
    [[nodiscard]] std::int64_t width() const { return view_.shape.width; }
    [[nodiscard]] int channels() const { return view_.shape.channels; }
    [[nodiscard]] std::int64_t batch() const { return view_.shape.batch; }
    [[nodiscard]] DType dtype() const { return view_.dtype; }
    [[nodiscard]] Device device() const { return view_.device; }

    // For pixfuse's own use.
    Image(const AnyView& view, std::shared_ptr<detail::Buffer> buffer) : view_(view), buffer_(std::move(buffer)) {}
    [[nodiscard]] const std::shared_ptr<detail::Buffer>& buffer() const { return buffer_; }

private:
    AnyView view_;
    std::shared_ptr<detail::Buffer> buffer_;
};

/// An evaluated statistic: a number for each image and channel. It stays on its device until it is read, and can be
/// an operand of later expressions there.
class Statistic {
public:
    Statistic() = default;

    /// Takes an image of one pixel for each batch item.
    explicit Statistic(Image image) : image_(std::move(image)) {}

    /// Waits for the only value. Refuses a statistic of several channels or images.
    [[nodiscard]] double value() const;

    /// Waits for the value of one channel of one image.
    [[nodiscard]] double value(int channel, std::int64_t item = 0) const;

    /// Waits for all the values, image by image and then channel by channel.
    [[nodiscard]] std::vector<double> values() const;

    /// The values where they are: f64, or s64 for counts and places.
    [[nodiscard]] const Image& image() const { return image_; }

private:
    Image image_;
};

/// Memory that a call writes, or copies from: a view, an image or a statistic. It borrows its argument.
struct Pixels {
    Pixels(const AnyView& pixels) : view(pixels) {}
    Pixels(const Image& image) : view(image.view()), buffer(image.buffer().get()) {}
    Pixels(const Statistic& statistic) : Pixels(statistic.image()) {}
    template <class T, int C>
    Pixels(const View<T, C>& pixels) : view(pixels.any()) {}

    // For pixfuse's own use.
    AnyView view;
    detail::Buffer* buffer = nullptr;
};

/// Copies pixels of one shape and dtype, in any two layouts, within a device or between the CPU and `stream`'s GPU.
/// A download returns when the pixels have arrived.
void copy(const Stream& stream, const Pixels& destination, const Pixels& source);

}  // namespace pixfuse
