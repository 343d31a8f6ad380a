#include "timing/workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

namespace bench {
namespace {

constexpr std::int64_t rotation_bytes = std::int64_t{256} << 20;
constexpr std::int64_t most_copies = 8192;

Buffer arrange(px::DType dtype, px::Shape shape, Fill fill, px::Device device, Layout layout) {
    const std::int64_t pixel = std::int64_t{px::size_of(dtype)} * shape.channels;
    const std::int64_t margin = layout == Layout::crop ? 5 : layout == Layout::odd_width ? 1 : 0;
    const std::int64_t pitch = (shape.width + margin) * pixel;
    return {px::AnyView::interleaved(nowhere(), dtype, shape, {.device = device, .pitch = pitch}), fill,
            layout == Layout::crop ? 3 * pixel : 0, whole_blocks(pitch * shape.height * shape.batch)};
}

std::int64_t bytes_of(const std::vector<Buffer>& buffers) {
    std::int64_t total = 0;
    for (const Buffer& buffer : buffers) {
        total += buffer.view.shape.samples() * px::size_of(buffer.view.dtype);
    }
    return total;
}

px::Shape rearrange(const Case& test, px::Shape shape, Layout layout) {
    if (layout == Layout::odd_width) {
        shape.width -= 1;
    } else if (layout == Layout::batch) {
        shape = {(shape.height + 8) / 16, (shape.width + 8) / 16, 1, 256};
    } else if (layout == Layout::channels) {
        int plain = 0;
        int coloured = 0;
        for (const Input& input : test.inputs) {
            plain += px::size_of(input.dtype);
            coloured += px::size_of(input.dtype) * (input.fill == Fill::mask ? 1 : 3);
        }
        shape = {shape.height * plain / std::max(coloured, 1), shape.width, 3};
    }
    return shape;
}

}  // namespace

std::byte* nowhere() {
    alignas(512) static std::byte byte;
    return &byte;
}

Size parse_size(const std::string& name) {
    for (const Size& known : {Size{"small", {256, 256}}, Size{"1080p", {1080, 1920}}, Size{"4k", {2160, 3840}},
                              Size{"16k", {16384, 16384}}}) {
        if (known.name == name) {
            return known;
        }
    }
    int width = 0;
    int height = 0;
    char rest = 0;
    if (std::sscanf(name.c_str(), "%7dx%7d%c", &width, &height, &rest) != 2 || width < 16 || height < 16) {
        throw std::invalid_argument(
            fmt::format("size '{}' is not small, 1080p, 4k, 16k or WIDTHxHEIGHT with sides of 16 or more", name));
    }
    return {name, {height, width}};
}

Workload::Workload(const Case& measured, px::Shape size, px::Device device, Layout layout)
    : test(&measured), size(size) {
    const px::Shape shape = rearrange(measured, measured.reshape(size), layout);
    std::vector<px::AnyView> views;
    for (const Input& input : measured.inputs) {
        px::Shape own = shape;
        own.channels = input.fill == Fill::mask ? 1 : shape.channels * input.channels;
        inputs.push_back(arrange(input.dtype, own, input.fill, device, layout));
        views.push_back(inputs.back().view);
        views.back().device = px::Device::cpu();  // Only shapes are wanted, and CUDA must not start before a fork.
    }
    for (const px::Expr& result : measured.build(views)) {
        if (!result.is_statistic()) {
            outputs.push_back(arrange(result.dtype(), result.shape(), Fill::work, device,
                                      layout == Layout::crop ? Layout::aligned : layout));
        }
    }
    bytes_read = bytes_of(inputs);
    bytes_written = bytes_of(outputs);
    rotate_for(device);
}

void Workload::rotate_for(px::Device device) {
    if (device.is_cuda()) {
        const std::int64_t bytes = std::max(bytes_read + bytes_written, std::int64_t{1});
        copies = std::min(rotation_bytes / bytes + 1, most_copies);
    }
}

}  // namespace bench
