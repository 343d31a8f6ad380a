// Copies between layouts and devices. The driver moves rows of bytes; anything else is first rearranged where it is.

#include <optional>

#include "base/check.hpp"
#include "base/fail.hpp"
#include "graph/node.hpp"
#include "pixfuse/eval.hpp"
#include "plan/access.hpp"
#include "runtime/buffer.hpp"

namespace pixfuse {
namespace {

using detail::Submission;

/// The pitch of a view whose images are one run of rows, each with its samples in order.
std::optional<std::int64_t> pitch_of(const AnyView& view) {
    const Shape& shape = view.shape;
    Strides by = plan::plane_of(view).strides;
    const std::int64_t sample = size_of(view.dtype);
    by.row = shape.height == 1 && shape.batch > 1 ? by.batch : by.row;
    const bool in_order = by.channel == sample && by.pixel == sample * shape.channels &&
                          (shape.batch == 1 || by.batch == by.row * shape.height);
    const std::int64_t row_bytes = by.pixel * shape.width;
    return in_order && (by.row == row_bytes || (by.row > row_bytes && by.row <= max_side)) ? std::optional(by.row)
                                                                                           : std::nullopt;
}

void rearrange(const Stream& stream, const Pixels& destination, const Pixels& source) {
    eval_into(stream, destination, graph::load({source.view, nullptr, source.buffer}, graph::Extent::pixels));
}

/// The stream that copies to or from `side`, which is on a GPU.
Stream stream_for(const Stream& given, const Pixels& side) {
    if (given.device() == side.view.device) {
        return given;
    }
    if (side.buffer != nullptr) {
        return side.buffer->last_writer();
    }
    // Nothing says which stream has work on a bare view, so wait for them all.
    Stream stream = Stream::wrap(nullptr, side.view.device.index);
    cuda::check(cuda::InContext(stream.queue()->cuda().gpu())->cuCtxSynchronize(), "wait for the GPU");
    return stream;
}

void transfer(const Stream& gpu, const Pixels& destination, const Pixels& source) {
    const Shape& shape = source.view.shape;
    const DType dtype = source.view.dtype;
    const bool upload = destination.view.device.is_cuda();
    const Stream from = upload ? Stream::cpu() : gpu;
    const Stream to = upload ? gpu : Stream::cpu();
    const Submission submission(gpu);
    const std::optional<std::int64_t> source_pitch = pitch_of(source.view);
    const std::optional<std::int64_t> destination_pitch = pitch_of(destination.view);
    if (submission.capturing && !(upload ? source_pitch : destination_pitch)) {
        fail("copy", "a CUDA graph can only copy CPU memory that is interleaved, with its rows in order");
    }
    if (!source_pitch || !destination_pitch) {
        const Image packed(source_pitch ? to : from, shape, dtype);
        source_pitch ? transfer(gpu, packed, source) : rearrange(from, packed, source);
        source_pitch ? rearrange(to, destination, packed) : transfer(gpu, destination, packed);
        return;
    }

    for (const Pixels* side : {&source, &destination}) {
        if (side->buffer != nullptr) {
            side->buffer->use(submission, side == &destination);
        }
    }
    std::size_t row_bytes = shape.width * shape.channels * size_of(dtype);
    std::size_t rows = shape.height * shape.batch;
    if (source_pitch == row_bytes && destination_pitch == row_bytes) {
        row_bytes *= std::exchange(rows, 1);
    }
    gpu.queue()->cuda().transfer({destination.view.data, source.view.data, static_cast<std::size_t>(*destination_pitch),
                                  static_cast<std::size_t>(*source_pitch), row_bytes, rows, upload});
    if (!upload && !submission.capturing) {
        gpu.synchronize();
        if (destination.buffer != nullptr) {
            destination.buffer->use(Submission(to), true);
        }
    }
}

}  // namespace

void copy(const Stream& stream, const Pixels& destination, const Pixels& source) {
    const AnyView& to = destination.view;
    const AnyView& from = source.view;
    check_output("copy", to);
    check_view("copy", from);
    if (to.shape != from.shape || to.dtype != from.dtype) {
        fail("copy", "the shapes and dtypes must match, but the source is {} of {} and the destination {} of {}",
             describe(from.shape), name_of(from.dtype), describe(to.shape), name_of(to.dtype));
    }
    if (from.shape.samples() == 0) {
        return;
    }
    if (to.device == from.device) {
        rearrange(to.device.is_cuda() ? stream : Stream::cpu(), destination, source);
    } else if (to.device.is_cuda() && from.device.is_cuda()) {
        const Image on_host(Stream::cpu(), from.shape, from.dtype);
        copy(stream, on_host, source);
        copy(stream, destination, on_host);
    } else {
        const Pixels& on_gpu = to.device.is_cuda() ? destination : source;
        const Stream gpu = stream_for(stream, on_gpu);
        transfer(gpu, destination, source);
        if (gpu.queue() != stream.queue() && on_gpu.buffer == nullptr) {
            gpu.synchronize();
        }
    }
}

}  // namespace pixfuse
