#include "timing/pool.hpp"

#include <oneapi/tbb/parallel_for_each.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <random>

#include "pixfuse/eval.hpp"
#include "pixfuse/pointwise.hpp"

namespace bench {
namespace {

// A region repeats a tile of random data. Its length is 16 times a prime, so no two buffers are alike.
constexpr std::int64_t tile_words = 4 * 500'009;
constexpr std::int64_t tile_bytes = 4 * tile_words;
constexpr std::size_t page_bytes = 4096;

using Extents = std::array<std::int64_t, fill_count>;

std::size_t index_of(Fill fill) { return static_cast<std::size_t>(fill); }

std::uint32_t sample_word(Fill fill, std::uint32_t bits) {
    switch (fill) {
        case Fill::real:
        case Fill::real_f16:
        case Fill::real_bf16:
        case Fill::real_f64:
            return std::bit_cast<std::uint32_t>(static_cast<float>(bits >> 8) * 0x1p-24F);
        case Fill::mask:
            return bits & 0x01010101;
        case Fill::flat:
            return 0x4d4d4d4d;
        default:
            return bits;
    }
}

void fill_region(const px::Stream& stream, std::byte* start, std::int64_t tiles, Fill fill) {
    std::mt19937 random(index_of(fill));
    std::vector<std::uint32_t> words(2 * tile_words);
    std::generate(words.begin(), words.end(), [&] { return sample_word(fill, random()); });

    const auto tile = [](void* data, px::Device device) {
        return px::AnyView::interleaved(data, px::DType::u8, {1, tile_bytes}, {.device = device});
    };
    const px::DType dtype = fill == Fill::real_f16    ? px::DType::f16
                            : fill == Fill::real_bf16 ? px::DType::bf16
                            : fill == Fill::real_f64  ? px::DType::f64
                                                      : px::DType::f32;
    const px::Shape shape{1, tile_bytes / px::size_of(dtype)};
    const px::Image converted =
        px::eval(px::Stream::cpu(), px::cast(px::AnyView::interleaved(words.data(), px::DType::f32, shape), dtype));
    px::copy(stream, tile(start, stream.device()),
             tile(dtype == px::DType::f32 ? words.data() : converted.view().data, px::Device::cpu()));
    for (std::int64_t i = 1; i < tiles; ++i) {
        px::copy(stream, tile(start + i * tile_bytes, stream.device()), tile(start, stream.device()));
    }
    stream.synchronize();
}

}  // namespace

std::vector<px::Image> call_pixfuse(const px::Stream& stream, const Case& test, const Frame& frame) {
    if (frame.outputs.empty()) {
        return px::eval_all(stream, test.build(frame.inputs));
    }
    px::eval_all_into(stream, frame.outputs, test.build(frame.inputs));
    return {};
}

std::vector<px::AnyView> results_of(const std::vector<px::Image>& statistics, const Frame& frame) {
    std::vector<px::AnyView> views;
    views.reserve(statistics.size() + frame.outputs.size());
    for (const px::Image& statistic : statistics) {
        views.push_back(statistic.view());
    }
    for (const px::Pixels& output : frame.outputs) {
        views.push_back(output.view);
    }
    return views;
}

Pool::Pool(px::Stream stream, std::span<const Workload> workloads) : stream_(std::move(stream)) {
    Extents largest{};
    for (const Workload& workload : workloads) {
        Extents need{};
        for (const Buffer& input : workload.inputs) {
            need[index_of(input.fill)] += input.bytes * workload.copies;
        }
        for (const Buffer& output : workload.outputs) {
            need[index_of(Fill::work)] += output.bytes * (workload.copies + 1);
        }
        if (workload.test->derive != nullptr) {
            need[index_of(Fill::mask)] += workload.size.samples();
        }
        std::int64_t& floor = need[index_of(floor_fill())];
        floor = std::max(floor, whole_blocks(workload.bytes_read) * workload.copies);
        std::transform(need.begin(), need.end(), largest.begin(), largest.begin(), std::ranges::max);
    }
    for (std::size_t index = 0; index < fill_count; ++index) {
        const auto fill = static_cast<Fill>(index);
        const std::int64_t tiles = (largest[index_of(fill)] + tile_bytes - 1) / tile_bytes;
        if (tiles == 0) {
            continue;
        }
        regions_[index_of(fill)] = px::Image(stream_, {tiles + 1, tile_bytes}, px::DType::u8);
        if (!stream_.device().is_cuda()) {
            // NumPy asks for huge pages too, so OpenCV works on the same kind of memory.
            madvise(region(fill), tiles * tile_bytes, MADV_HUGEPAGE);
        }
        if (fill != Fill::work) {
            fill_region(stream_, region(fill), tiles, fill);
        }
    }
}

std::byte* Pool::region(Fill fill) const {
    void* start = regions_[index_of(fill)].view().data;
    std::size_t slack = tile_bytes;
    return static_cast<std::byte*>(std::align(page_bytes, 1, start, slack));
}

// The CPU's floor reads by searching for a byte that is not there.
Fill Pool::floor_fill() const { return stream_.device().is_cuda() ? Fill::noise : Fill::flat; }

Frames Pool::place(const Workload& workload) const {
    Extents used{};
    const auto cut = [&](const Buffer& buffer) {
        px::AnyView view = buffer.view;
        view.data = region(buffer.fill) + used[index_of(buffer.fill)] + buffer.offset;
        used[index_of(buffer.fill)] += buffer.bytes;
        return view;
    };
    const auto add_outputs = [&](Frame& frame) {
        for (const Buffer& output : workload.outputs) {
            frame.outputs.emplace_back(cut(output));
        }
    };
    Frames frames{};
    for (std::int64_t copy = 0; copy < workload.copies; ++copy) {
        Frame& frame = frames.timed.emplace_back();
        for (const Buffer& input : workload.inputs) {
            frame.inputs.push_back(cut(input));
        }
        add_outputs(frame);
        frame.floor_target = workload.outputs.empty()
                                 ? nullptr
                                 : static_cast<std::byte*>(frame.outputs[0].view.data) - workload.outputs[0].offset;
        frame.floor_source = region(floor_fill()) + copy * whole_blocks(workload.bytes_read);
    }
    frames.spare.inputs = frames.timed.front().inputs;
    add_outputs(frames.spare);
    return frames;
}

Frames Pool::load(const Workload& workload) const {
    Frames frames = place(workload);
    if (workload.test->derive != nullptr) {
        const px::AnyView source =
            px::AnyView::interleaved(region(Fill::mask), px::DType::u8, workload.size, {.device = stream_.device()});
        for (const Frame& frame : frames.timed) {
            const std::vector<px::Pixels> inputs(frame.inputs.begin(), frame.inputs.end());
            px::eval_all_into(stream_, inputs, workload.test->derive({&source, 1}));
        }
    }
    return frames;
}

void Pool::compile_ahead(std::span<const Workload> workloads, const Compile& compile) const {
    std::vector<std::vector<const Workload*>> groups;
    for (const Workload& workload : workloads) {
        // A case's sizes mostly share a kernel, so they stay on one thread, which compiles it once.
        const bool follows = !groups.empty() && groups.back().back()->test == workload.test &&
                             groups.back().back()->size != workload.size;
        (follows ? groups.back() : groups.emplace_back()).push_back(&workload);
    }
    tbb::parallel_for_each(groups, [&](const std::vector<const Workload*>& group) {
        for (const Workload* workload : group) {
            try {
                compile(stream_, *workload->test, place(*workload).spare);
            } catch (const std::exception&) {
                return;  // Its measurement meets the same error, and reports it.
            }
        }
    });
}

}  // namespace bench
