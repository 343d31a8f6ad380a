#include "sweep/draw.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "json.hpp"
#include "pixfuse/error.hpp"
#include "sweep/operations.hpp"

namespace bench {
namespace {

using px::DType;
using std::int64_t;

enum class Memory : std::uint8_t { dense, pitched, crop, planar, flipped, transposed, slice };
constexpr std::array memory_names{"dense", "pitched", "crop", "planar", "flipped", "transposed", "slice"};

Memory draw_memory(Random& random) {
    using enum Memory;
    return random.pick({dense, dense, dense, pitched, crop, crop, planar, planar, flipped, transposed, slice});
}

Picture draw_picture(Random& random, const DrawLimits& limits) {
    using enum DType;
    const DType dtype =
        random.pick({boolean, u8, u8, u8, u8, s8, u16, u16, s16, u32, s32, s64, f16, bf16, f32, f32, f64});
    const int channels = random.pick({1, 1, 1, 1, 2, 3, 3, 3, 4, random.between(5, px::max_channels)});
    const double pixels = random.log_uniform(limits.fewest_pixels, limits.most_pixels);
    const auto batch =
        static_cast<int64_t>(random.one_in(4) ? std::min(random.log_uniform(2, 1024), pixels / 1024) : 1);
    const double side = std::sqrt(pixels / static_cast<double>(batch));
    const double stretch = random.one_in(8) ? random.log_uniform(0.1, 10) : random.log_uniform(0.8, 1.5);
    const auto length = [](double wanted) { return std::clamp<int64_t>(std::llround(std::ceil(wanted)), 32, 16384); };
    const int64_t multiple = random.pick({1, 1, 2, 32});
    const int64_t width = (length(side * stretch) + multiple - 1) / multiple * multiple;
    return {dtype, {length(side * side / static_cast<double>(width)), width, channels, batch}};
}

Fill fill_of(DType dtype) {
    switch (dtype) {
        case DType::boolean:
            return Fill::mask;
        case DType::f16:
            return Fill::real_f16;
        case DType::bf16:
            return Fill::real_bf16;
        case DType::f32:
            return Fill::real;
        case DType::f64:
            return Fill::real_f64;
        default:
            return Fill::noise;
    }
}

/// A view of a part of an image that may be larger.
Buffer arrange(Random& random, const Picture& picture, Fill fill, Memory memory, px::Device device) {
    const px::Shape& shape = picture.shape;
    px::Shape whole = shape;
    px::MemoryOptions options{.device = device};
    if (memory == Memory::pitched) {
        options.pitch = whole_blocks(shape.width * shape.channels * px::size_of(picture.dtype));
    } else if (memory == Memory::crop) {
        whole.width += random.between(1, 40);
    } else if (memory == Memory::transposed) {
        std::swap(whole.height, whole.width);
    } else if (memory == Memory::slice) {
        whole.channels = std::min(shape.channels + random.between(1, shape.channels == 1 ? 3 : 1), px::max_channels);
    }
    px::AnyView view = memory == Memory::planar ? px::AnyView::planar(nowhere(), picture.dtype, whole, options)
                                                : px::AnyView::interleaved(nowhere(), picture.dtype, whole, options);
    const int64_t bytes =
        options.pitch != 0 ? options.pitch * whole.height * whole.batch : whole.samples() * px::size_of(picture.dtype);
    if (memory == Memory::crop) {
        view =
            view.crop({random.between(0, static_cast<int>(whole.width - shape.width)), 0, shape.width, shape.height});
    } else if (memory == Memory::flipped) {
        view = view.flip(random.pick({px::Flip::horizontal, px::Flip::vertical, px::Flip::both}));
    } else if (memory == Memory::transposed) {
        view = view.transpose();
    } else if (memory == Memory::slice) {
        view = view.channel(random.between(0, whole.channels - shape.channels), shape.channels);
    }
    return {view, fill, static_cast<std::byte*>(view.data) - nowhere(), whole_blocks(bytes)};
}

/// Memory moves in cache lines, so a slice's floor includes the channels that it leaves out.
int64_t bytes_moved(const px::AnyView& view) {
    const int64_t step = std::min(std::abs(view.strides.pixel), std::abs(view.strides.row));
    const int64_t own = int64_t{view.shape.channels} * px::size_of(view.dtype);
    return view.shape.samples() / view.shape.channels * std::max(own, view.shape.height == 1 ? 0 : step);
}

/// Squares that cover the image.
px::Image grid_of_boxes(const px::Stream& stream, const px::Shape& shape, int side) {
    std::vector<int> boxes;
    for (int y = 0; y < shape.height; y += side) {
        for (int x = 0; x < shape.width; x += side) {
            boxes.insert(boxes.end(), {x, y, side, side});
        }
    }
    return px::Image::copy_of(stream, px::View(boxes.data(), std::ssize(boxes) / 4, 4).any());
}

std::string describe(const Buffer& buffer) {
    const auto [height, width, channels, batch] = buffer.view.shape;
    const px::Strides& by = buffer.view.strides;
    return fmt::format(R"({{"dtype":"{}","shape":[{},{},{},{}],"strides":[{},{},{},{}],"offset":{},"bytes":{}}})",
                       px::name_of(buffer.view.dtype), batch, height, width, channels, by.batch, by.row, by.pixel,
                       by.channel, buffer.offset, buffer.bytes);
}

Draw draw_any(const px::Stream& stream, Random& random, const DrawLimits& limits) {
    const Operation operation = draw_operation(random, draw_picture(random, limits));
    const Picture& first = operation.inputs[0];
    const auto [height, width, channels, batch] = first.shape;
    const Memory memory = draw_memory(random);
    const bool masked = operation.takes != Takes::nothing && random.one_in(2);
    const Memory others = (operation.inputs.size() > 1 || masked) && random.one_in(4) ? draw_memory(random) : memory;
    const int box_side = operation.takes == Takes::regions_too && random.one_in(8) ? random.between(48, 512) : 0;

    Workload workload;
    const auto add_input = [&](const Picture& picture, Fill fill, Memory how) {
        workload.inputs.push_back(arrange(random, picture, fill, how, stream.device()));
        workload.bytes_read += operation.passes * bytes_moved(workload.inputs.back().view);
    };
    for (const Picture& input : operation.inputs) {
        add_input(input, fill_of(input.dtype), workload.inputs.empty() ? memory : others);
    }
    if (masked) {
        add_input({random.pick({DType::u8, DType::boolean}), {height, width, 1, batch}}, Fill::mask,
                  others == Memory::slice ? Memory::dense : others);
    }

    const auto boxes_on = [&](const px::Stream& place) {
        return px::Boxes{box_side == 0 ? px::Expr() : grid_of_boxes(place, first.shape, box_side)};
    };
    const px::Boxes on_device = boxes_on(stream);
    const px::Boxes on_cpu = boxes_on(px::Stream::cpu());
    const auto test = std::make_shared<Case>(
        Case{"", {}, [=, build = operation.build](Views x) {
                 return build(x, {masked ? x.back() : px::Expr(), x[0].device.is_cuda() ? on_device : on_cpu});
             }});
    std::vector<px::AnyView> views(workload.inputs.size());
    std::ranges::transform(workload.inputs, views.begin(), &Buffer::view);
    const bool keeps_layout = memory <= Memory::planar && !random.one_in(3);
    const Memory written = operation.name == "to_tensor" ? Memory::planar : keeps_layout ? memory : Memory::dense;
    for (const px::Expr& result : test->build(views)) {
        if (!result.is_statistic()) {
            workload.outputs.push_back(
                arrange(random, {result.dtype(), result.shape()}, Fill::work, written, stream.device()));
            workload.bytes_written += result.shape().samples() * px::size_of(result.dtype());
        }
    }
    workload.test = test.get();
    workload.size = first.shape;
    workload.rotate_for(stream.device());

    const auto name_of = [](Memory how) { return memory_names.at(static_cast<std::size_t>(how)); };
    std::string layout = name_of(memory);
    layout += others != memory ? fmt::format(" and {}", name_of(others)) : "";
    layout += !workload.outputs.empty() && written != memory ? fmt::format(" to {}", name_of(written)) : "";
    std::string options = operation.keywords;
    std::erase(options, '"');
    const std::string title =
        fmt::format("{}({:.120}) {} x {}, {}{}{}, {}x{}{}", operation.name, options, px::name_of(first.dtype), channels,
                    layout, masked ? ", masked" : "", box_side != 0 ? fmt::format(", boxes of {}", box_side) : "",
                    width, height, batch > 1 ? fmt::format(", batch of {}", batch) : "");
    return {test, workload, title,
            fmt::format(R"("operation":"{}","keywords":{{{}}},"layout":"{}","masked":{},"box_side":{},)"
                        R"("memory_bound":{},"copies":{},"inputs":{})",
                        operation.name, operation.keywords, name_of(memory), masked, box_side, operation.memory_bound,
                        workload.copies, json_list(workload.inputs, describe))};
}

}  // namespace

std::optional<Draw> draw(const px::Stream& stream, std::uint32_t seed, std::uint32_t index, const DrawLimits& limits) {
    Random random(seed, index);
    try {
        Draw drawn = draw_any(stream, random, limits);
        const bool fits = drawn.workload.bytes_read + drawn.workload.bytes_written <= limits.most_bytes;
        return fits ? std::optional(std::move(drawn)) : std::nullopt;
    } catch (const px::InvalidArgument&) {
        return {};
    }
}

}  // namespace bench
