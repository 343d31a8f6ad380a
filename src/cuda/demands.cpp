#include "cuda/demands.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace pixfuse::cuda {

using ir::Pattern;
using ir::Sweep;

Traffic traffic_of(const ir::Stage& stage) {
    Traffic traffic;
    const auto add = [&](const ir::Access& access, bool is_load) {
        const int sample = size_of(access.dtype);
        const bool along_rows = access.pattern == Pattern::row;
        const gpu::Window window = window_of(access, 1);
        const bool from_tile = is_load && access.pattern == Pattern::column && !stage.has_regions &&
                               stage.sweep != Sweep::rows && stage.sweep != Sweep::columns;
        const int bytes =
            along_rows ? window.bytes * window.planes : std::max(sample, from_tile ? 1 : 4) * access.channels;
        if (is_load && (access.pattern == Pattern::column || access.stored_down)) {
            traffic.transposed_bytes += std::max(window.bytes * window.planes, sample * access.channels);
            traffic.square_pixels = std::max(traffic.square_pixels, 4 / sample);
        }
        if (from_tile) {
            traffic.vector_pixels = std::min(traffic.vector_pixels, 16 / sample);
            traffic.has_groups = true;
        }
        if (along_rows) {
            traffic.vector_pixels = std::min(traffic.vector_pixels, 16 / std::gcd(16, window.bytes));
            traffic.word_pixels =
                std::max(traffic.word_pixels, window.bytes == sample ? 1 : 4 / std::gcd(4, window.bytes));
            traffic.has_groups = true;
        }
        traffic.all_planes_of_words =
            traffic.all_planes_of_words && along_rows && sample >= 4 && std::abs(access.step) == 1;
        traffic.loaded_bytes += is_load ? bytes : 0;
        traffic.held_bytes += bytes;
    };
    for (const ir::Access& load : stage.loads) {
        if (load.pattern != Pattern::uniform) {
            add(load, true);
        }
    }
    for (const ir::Store& store : stage.stores) {
        if (store.channel == 0) {
            add(stage.outputs[store.output], false);
        }
    }
    return traffic;
}

int cost_of(const ir::Stage& stage) {
    int cost = 0;
    for (const ir::Sink& sink : stage.sinks) {
        cost += (sink.kind < ir::SinkKind::first_min ? 2 : 6) * static_cast<int>(sink.values.size());
    }
    for (const ir::Instruction& instruction : stage.prologue) {
        cost += std::max(ir::info(instruction.opcode).cost, 1) * (size_of(instruction.dtype) == 8 ? 2 : 1);
    }
    return cost;
}

int narrowest_sink_bytes(const ir::Stage& stage) {
    int bytes = 8;
    for (const ir::Sink& sink : stage.sinks) {
        bytes = std::min(bytes, size_of(stage.prologue[sink.values[0]].dtype));
    }
    return bytes;
}

bool has_narrow_sinks(const ir::Stage& stage) {
    return std::ranges::all_of(stage.sinks, [&](const ir::Sink& sink) {
        return size_of(stage.prologue[sink.values[0]].dtype) <= 2 && sink.kind != ir::SinkKind::moments;
    });
}

int total_bytes(const ir::Stage& stage) {
    int bytes = 0;
    for (const ir::Sink& sink : stage.sinks) {
        bytes += sink.kind == ir::SinkKind::moments ? 32 : 16;
    }
    return bytes;
}

}  // namespace pixfuse::cuda
