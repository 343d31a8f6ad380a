#include "cuda/launch/cost.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace pixfuse::cuda {

using ir::Pattern;

int arithmetic_of(const ir::Program& program) {
    int cost = 0;
    for (const ir::Instruction& instruction : program) {
        cost += std::max(ir::info(instruction.opcode).cost, 1) * (size_of(instruction.dtype) == 8 ? 2 : 1);
    }
    return cost;
}

Cost::Cost(const ir::Stage& stage, std::span<const ir::Store> stores, bool has_tiles)
    : arithmetic(arithmetic_of(stage.prologue)) {
    for (const ir::Access& load : stage.loads) {
        if (load.pattern != Pattern::uniform && load.sampling.packing != ir::Packing::coordinate) {
            add_access(load, true, has_tiles);
        }
    }
    for (const ir::Store& store : stores) {
        if (store.channel == 0) {
            add_access(stage.outputs[store.output], false, has_tiles);
        }
    }
}

Cost::Cost(const ir::ReducingStage& stage, std::span<const ir::Store> stores, bool has_tiles)
    : Cost(static_cast<const ir::Stage&>(stage), stores, has_tiles) {
    for (const auto& [kind, values, mask] : stage.accumulators) {
        add_accumulator(kind, stage.prologue[values[0]].dtype, static_cast<int>(values.size()));
    }
}

void Cost::add_access(const ir::Access& access, bool is_load, bool has_tiles) {
    const int sample = size_of(access.dtype);
    const bool along_rows = access.pattern == Pattern::row;
    const gpu::GroupLayout layout = group_layout(access, 1);
    const bool from_tile = is_load && access.pattern == Pattern::column && has_tiles;
    const int bytes = along_rows ? layout.bytes * layout.planes : std::max(sample, from_tile ? 1 : 4) * access.channels;
    if (is_load && (access.pattern == Pattern::column || access.stored_transposed)) {
        transposed_bytes += std::max(layout.bytes * layout.planes, sample * access.channels);
        square_pixels = std::max(square_pixels, 4 / sample);
    }
    if (from_tile) {
        vector_pixels = std::min(vector_pixels, 16 / sample);
        has_groups = true;
    }
    if (along_rows) {
        vector_pixels = std::min(vector_pixels, 16 / std::gcd(16, layout.bytes));
        word_pixels = std::max(word_pixels, layout.bytes == sample ? 1 : 4 / std::gcd(4, layout.bytes));
        has_groups = true;
    }
    all_planes_of_words = all_planes_of_words && along_rows && sample >= 4 && std::abs(access.step) == 1;
    loaded_bytes += is_load ? bytes : 0;
    held_bytes += bytes;
}

void Cost::add_accumulator(ir::AccumulatorKind kind, DType dtype, int values) {
    const bool is_plain = kind < ir::AccumulatorKind::first_min;
    const bool is_moments = kind == ir::AccumulatorKind::moments;
    ++accumulators;
    arithmetic += (is_plain ? 2 : 6) * values;
    total_bytes += is_moments ? 32 : 16;
    narrowest_bytes = std::min(narrowest_bytes, size_of(dtype));
    narrow_totals = narrow_totals && size_of(dtype) <= 2 && !is_moments;
    holds_more = holds_more || !is_plain;
}

}  // namespace pixfuse::cuda
