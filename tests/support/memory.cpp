#include "support/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/sanitizer.hpp"
#include "pixfuse/error.hpp"

namespace pixfuse::test {
namespace {

/// In samples.
Strides strides_of(Layout layout, const Shape& shape, int sample_bytes) {
    const std::int64_t h = shape.height;
    const std::int64_t w = shape.width;
    const std::int64_t c = shape.channels;
    const auto rows = [&](std::int64_t row, std::int64_t pixel, std::int64_t channel, std::int64_t gap) {
        return Strides{row, pixel, channel, h * row + gap};
    };
    switch (layout) {
        case Layout::packed:
            return rows(w * c, c, 1, 0);
        case Layout::pitched:
            return rows(w * c + 3, c, 1, 5);
        case Layout::aligned:
            return rows((w * c * sample_bytes / 256 + 1) * 256 / sample_bytes, c, 1, 0);
        case Layout::planar:
            return {w, 1, h * w, h * w * c};
        case Layout::planar_pitched:
            return {w + 5, 1, h * (w + 5) + 1, (h * (w + 5) + 1) * c};
        case Layout::mirrored:
            return rows(w * c, -c, 1, 0);
        case Layout::upside_down:
            return {-w * c, c, 1, -h * w * c};
        case Layout::transposed:
            return {c, h * c, 1, h * w * c};
        case Layout::rotated:
            return {-c, h * c + 3, 1, (h * c + 3) * w};
        case Layout::channel_slice:
            return rows(w * (c + 1), c + 1, 1, 0);
        case Layout::reversed_channels:
            return rows(w * c, c, -1, 0);
        default:
            return rows(w * (2 * c + 15) + 1, 2 * c + 15, 2, 1);
    }
}

template <class Byte>
AnyView as_row(Byte* bytes, std::size_t count) {
    return AnyView::interleaved(bytes, DType::u8, {1, static_cast<std::int64_t>(count)});
}

}  // namespace

std::string describe(Layout layout) {
    constexpr std::array names{"packed",      "pitched",    "aligned", "planar",        "planar_pitched",    "mirrored",
                               "upside_down", "transposed", "rotated", "channel_slice", "reversed_channels", "sparse"};
    return names[static_cast<std::size_t>(layout)];
}

Memory::Memory(const Stream& stream, DType dtype, Shape shape, Placement placement, int guard, std::byte fill)
    : stream_(stream), placement_(placement), guard_(guard) {
    const std::int64_t size = size_of(dtype);
    const Strides by = strides_of(placement.layout, shape, size_of(dtype));
    std::int64_t before = 0;
    std::int64_t after = 0;
    for (const std::int64_t reach : {(shape.height - 1) * by.row, (shape.width - 1) * by.pixel,
                                     (shape.channels - 1) * by.channel, (shape.batch - 1) * by.batch}) {
        (reach < 0 ? before : after) += shape.samples() == 0 ? 0 : std::abs(reach);
    }
    first_ = guard + placement.offset * size;
    origin_ = first_ + before * size;
    bytes_.assign(origin_ + (after + 1) * size + guard, fill);
    block_ = std::make_shared<Image>(stream, Shape{1, static_cast<std::int64_t>(bytes_.size())}, DType::u8);
    view_ = {static_cast<std::byte*>(block_->view().data) + origin_,
             dtype,
             shape,
             {by.row * size, by.pixel * size, by.channel * size, by.batch * size},
             stream.device()};
}

Memory Memory::input(const Stream& stream, const Array& values, Placement placement) {
    Memory memory(stream, values.dtype, values.shape, placement,
                  address_sanitizer && !stream.device().is_cuda() ? 0 : 256, std::byte{0xfb});
    const Sample* next = values.samples.data();
    for_each_index(values.shape, [&](Index at) { encode(values.dtype, next++->low, memory.at(at)); });
    memory.upload();
    return memory;
}

Memory Memory::output(const Stream& stream, DType dtype, Shape shape, Placement placement) {
    Memory memory(stream, dtype, shape, placement, 256, std::byte{0xa5});
    memory.upload();
    return memory;
}

void Memory::upload() { copy(stream_, *block_, as_row(bytes_.data(), bytes_.size())); }

std::vector<std::byte> Memory::download() const {
    std::vector<std::byte> now(bytes_.size());
    copy(stream_, as_row(now.data(), now.size()), *block_);
    return now;
}

std::string Memory::check(const Array& want) {
    std::vector<std::byte> now = download();
    const Array got = make_array(view_.dtype, view_.shape, [&](Index index) {
        std::byte* sample = now.data() + (at(index) - bytes_.data());
        const Number value = decode(view_.dtype, sample);
        std::memcpy(sample, at(index), size_of(view_.dtype));
        return value;
    });
    std::string report = differences(got, want);
    if (now != bytes_) {
        const auto first = std::ranges::mismatch(now, bytes_).in1 - now.begin();
        report += fmt::format("a byte outside the image changed, {} from its first sample\n", first - origin_);
    }
    return report;
}

bool Memory::guards_hold() const {
    const std::vector<std::byte> now = download();
    return std::equal(now.begin(), now.begin() + first_, bytes_.begin()) &&
           std::equal(now.rbegin(), now.rbegin() + guard_, bytes_.rbegin());
}

std::string Memory::describe() const {
    const Strides& by = view_.strides;
    return fmt::format("{}[{} {}+{} strides {},{},{},{}]", name_of(view_.dtype), test::describe(view_.shape),
                       test::describe(placement_.layout), placement_.offset, by.batch, by.row, by.pixel, by.channel);
}

void* GuardedAllocator::allocate(std::size_t bytes, NativeStream /*stream*/) {
    Memory block = Memory::output(stream_, DType::u8, {1, static_cast<std::int64_t>(bytes)}, {Layout::packed, offset_});
    void* data = block.view().data;
    blocks_.emplace(data, std::move(block));
    return data;
}

void GuardedAllocator::deallocate(void* data, std::size_t bytes, NativeStream /*stream*/) noexcept {
    try {
        if (!blocks_.extract(data).mapped().guards_hold()) {
            faults_ += fmt::format("a byte outside a new image or scratch of {} bytes changed\n", bytes);
        }
    } catch (const Error& error) {
        faults_ += error.what();
    }
}

Array read_back(const Image& image) {
    const Image host = image.to(Stream::cpu());
    const AnyView& view = host.view();
    const Strides& by = view.strides;
    return make_array(view.dtype, view.shape, [&](Index at) {
        return decode(view.dtype, static_cast<const std::byte*>(view.data) + at.item * by.batch + at.y * by.row +
                                      at.x * by.pixel + at.channel * by.channel);
    });
}

}  // namespace pixfuse::test
