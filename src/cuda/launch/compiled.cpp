#include "cuda/launch/compiled.hpp"

#include <algorithm>
#include <memory_resource>
#include <string>

namespace pixfuse::cuda {
namespace {

using ir::Pattern;

gpu::Plane plane_of(const ir::Plane& plane, const ir::Access& access, const ir::Arguments& arguments) {
    const auto [row, pixel, channel, batch] = plane.strides;
    const auto reach = [](std::int64_t stride, std::int64_t length) {
        return std::max<std::int64_t>(stride * (length - 1), 0);
    };
    const std::int64_t height = ir::Sampling::stored(access.sampling.y, arguments.height - 1) + 1;
    const std::int64_t width = ir::Sampling::stored(access.sampling.x, arguments.width - 1) + 1;
    const std::int64_t bytes = reach(row, height) + reach(pixel, width) + reach(channel, access.channels) +
                               reach(batch, arguments.batch) + size_of(access.dtype);
    auto* data = reinterpret_cast<char*>(plane.data);
    return {data, row, pixel, channel, batch, data == nullptr ? data : data + bytes};
}

/// The bytes of a kernel's parameter. Most fit on the stack.
class Parameters {
public:
    Parameters() { bytes_.reserve(storage_.size() - 1); }

    void add(std::span<const std::byte> more) {
        bytes_.append(reinterpret_cast<const char*>(more.data()), more.size());
    }

    /// A `gpu::ParametersOf`.
    void add_stage(const ir::Stage& stage, const ir::Arguments& arguments, const gpu::Geometry& geometry) {
        add_value(geometry);
        for (std::size_t i = 0; i < arguments.loads.size(); ++i) {
            add_value(plane_of(arguments.loads[i], stage.loads[i], arguments));
        }
        for (std::size_t i = 0; i < arguments.outputs.size(); ++i) {
            add_value(plane_of(arguments.outputs[i], stage.outputs[i], arguments));
        }
        if (arguments.outputs.empty()) {
            add_value(gpu::Plane{});
        }
        add(std::as_bytes(arguments.scalars));
        add_value(std::uint64_t{0});
    }

    void launch(Backend& backend, Launch launch) {
        launch.parameters = bytes_.data();
        backend.launch(launch);
    }

private:
    template <class T>
    void add_value(const T& value) {
        add(std::as_bytes(std::span(&value, 1)));
    }

    alignas(16) std::array<char, 4096> storage_;
    std::pmr::monotonic_buffer_resource memory_{storage_.data(), storage_.size()};
    std::pmr::string bytes_{&memory_};
};

}  // namespace

CompiledKernel::CompiledKernel(const Gpu& gpu, const ir::Stage& stage, std::span<const ir::Store> stores,
                               std::vector<Variant> variants, const std::function<Tuning(Variant)>& tune,
                               std::vector<const char*> entry_points)
    : gpu_(gpu), stage_(stage), variants_(std::move(variants)), entry_points_(std::move(entry_points)) {
    for (const Variant variant : variants_) {
        tunings_.at(static_cast<std::size_t>(variant)) = tune(variant);
    }
    const Tuning& aligned = tunings_.front();
    const auto add = [&](bool is_load, int index, const ir::Access& access) {
        const int group = !is_load && access.sampling.x != ir::Pairing::none ? aligned.group / 2 : aligned.group;
        const gpu::GroupLayout layout = group_layout(access, access.pattern == Pattern::row ? group : aligned.square);
        const bool in_groups =
            access.pattern == Pattern::row || (is_load && access.pattern == Pattern::column && aligned.tile_width != 0);
        if (in_groups && layout.chunked() && layout.chunk > size_of(access.dtype) && (is_load || layout.dense)) {
            chunked_.push_back({is_load, index, layout});
        }
    };
    for (int i = 0; i < std::ssize(stage_.loads); ++i) {
        add(true, i, stage_.loads[i]);
    }
    for (const ir::Store& store : stores) {
        if (store.channel == 0) {
            add(false, store.output, stage_.outputs[store.output]);
        }
    }
}

void CompiledKernel::compile() const {
    const bool may_shift = !chunked_.empty() || tuning(Variant::shifted).overlaps ||
                           std::ranges::count(variants_, Variant::narrow_image) != 0;
    for (const Variant variant : variants_) {
        if (variant != Variant::shifted || may_shift) {
            (void)loaded(variant);
        }
    }
}

std::vector<std::string> CompiledKernel::sources() const {
    std::vector<std::string> all(variants_.size());
    std::ranges::transform(variants_, all.begin(), [&](Variant variant) { return source(variant); });
    return all;
}

const CompiledKernel::Loaded& CompiledKernel::loaded(Variant variant) const {
    const auto index = static_cast<std::size_t>(variant);
    if (!ready_[index].load(std::memory_order_acquire)) {
        const std::lock_guard lock(mutex_);
        if (!ready_[index]) {
            loaded_[index] = load(variant);
            ready_[index] = true;
        }
    }
    return loaded_[index];
}

CompiledKernel::Loaded CompiledKernel::load(Variant variant) const {
    Module module = modules_.load(gpu_, source(variant));
    const OutsideCapture api(gpu_);
    Loaded result;
    check(api->cuModuleGetFunction(&result.run, module, "run"), "load a kernel");
    for (const char* name : entry_points_) {
        check(api->cuModuleGetFunction(&result.entry_points.emplace_back(), module, name), "load a kernel");
    }
    if (max_shared_bytes() != 0) {
        check(api->cuFuncSetAttribute(result.run, function_dynamic_shared_bytes, max_shared_bytes()),
              "configure a kernel");
    }
    const auto blocks_of = [&](int threads) {
        int blocks = 0;
        check(api->cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, result.run, threads, 0), "query a kernel");
        return std::max(blocks, 1);
    };
    const Tuning& shape = tuning(variant);
    const int small = shape.tile_width != 0 ? shape.threads : std::min(shape.threads, small_block);
    result.occupancy = blocks_of(shape.threads);
    result.resident_threads = blocks_of(small) * small;
    return result;
}

Variant CompiledKernel::variant_for(const ir::Arguments& arguments) const {
    for (const auto& [is_load, index, layout] : chunked_) {
        const ir::Plane& plane = (is_load ? arguments.loads : arguments.outputs)[index];
        const bool transposed = is_load && stage_.loads[index].pattern == Pattern::column;
        const Strides& by = plane.strides;
        const std::uint64_t bits = (address_of(plane.data) + layout.start) |
                                   (transposed             ? by.pixel
                                    : arguments.height > 1 ? by.row
                                                           : 0) |
                                   (layout.planes > 1 ? by.channel : 0) | (arguments.batch > 1 ? by.batch : 0);
        if ((bits & (layout.chunk - 1)) != 0) {
            return Variant::shifted;
        }
    }
    return Variant::aligned;
}

gpu::Geometry CompiledKernel::geometry_of(const ir::Arguments& arguments) {
    gpu::Geometry geometry{};
    geometry.scratch = reinterpret_cast<char*>(arguments.scratch);
    geometry.height = arguments.height;
    geometry.width = arguments.width;
    geometry.place_width = std::max<std::int64_t>(arguments.place_width, 1);
    return geometry;
}

void CompiledKernel::add_tickets(ir::Backend& backend, const ir::Arguments& arguments, gpu::Geometry& geometry) {
    geometry.tickets = static_cast<Backend&>(backend).tickets(arguments.capturing, arguments.scratch);
    geometry.scratch += ticket_bytes;
}

void CompiledKernel::launch(ir::Backend& given, const ir::Arguments& arguments, const gpu::Geometry& geometry,
                            Launch launch, std::span<const std::byte> more, const ir::Stage* input,
                            const ir::Arguments* input_arguments) const {
    auto& backend = static_cast<Backend&>(given);
    Parameters parameters;
    parameters.add_stage(stage_, arguments, geometry);
    if (input != nullptr) {
        parameters.add_stage(*input, *input_arguments, geometry_of(*input_arguments));
    }
    parameters.add(more);
    parameters.launch(backend, launch);
    backend.keep_with_launch(modules_.hold(), arguments.capturing);
}

}  // namespace pixfuse::cuda
