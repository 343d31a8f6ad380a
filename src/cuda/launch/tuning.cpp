#include "cuda/launch/tuning.hpp"

#include "base/divide.hpp"

namespace pixfuse::cuda {

namespace {

using ir::Pattern;

/// Of a thread, to stay clear of spills.
constexpr int max_group_bytes = 192;

/// Of a block's tiles, so that several blocks fit a multiprocessor.
constexpr int max_tile_bytes = 24 * 1024;

/// Of a block's staged stores and its tables, which with tiles and totals must fit the 64 KB that every GPU has.
constexpr int max_staged_bytes = 28 * 1024;

}  // namespace

Tuning Tuner::in_groups(int least) const {
    Tuning tuning{.mode = mode};
    if (mode != Mode::samples && cost.has_groups) {
        const int wanted = std::max({cost.vector_pixels, cost.word_pixels, least});
        tuning.group =
            std::min({fit(max_group_bytes, cost.held_bytes, wanted), fit(max_unrolled_cost, cost.arithmetic, 16),
                      fit(cost.narrow_totals ? 8192 : 2048, cost.total_bytes, 16)});
    }
    return tuning;
}

Tuning Tuner::unrolled(Tuning tuning, int most, int bytes_in_flight) const {
    // Shifted loads, places and moments hold more registers, which fewer threads then have room for.
    const bool shifts = tuning.mode == Mode::shifted;
    most = shifts || cost.holds_more ? std::min(most, 4) : most;
    tuning.unroll = std::min(fit(std::min(bytes_in_flight, shifts ? 64 : 128), cost.loaded_bytes * tuning.group, most),
                             fit(1024, cost.arithmetic * tuning.group, most));
    tuning.has_head = shifts && !stores.empty() && tuning.tile_width == 0;
    tuning.column_major = may_be_column_major && cost.transposed_bytes != 0;
    tuning.overlaps = shifts && stores.empty() && tuning.tile_width == 0 && tuning.group > 1;
    tuning.staged_bytes = bytes_to_stage(stage, stores, tuning, max_staged_bytes - table_bytes(stage));
    return tuning;
}

std::optional<Tuning> Tuner::in_tiles(Tuning tuning) const {
    const int squares = fit(max_tile_bytes, cost.square_pixels * cost.square_pixels * cost.transposed_bytes, 8192);
    if (cost.transposed_bytes == 0 || squares < 64 || cost.total_bytes > 512) {
        return {};
    }
    tuning.square = cost.square_pixels;
    tuning.tile_height = 1 << ((std::bit_width(static_cast<unsigned>(squares)) - 1) / 2);
    tuning.tile_width = squares / tuning.tile_height;
    // Aligned stores are coalesced best by narrow groups. Wide ones share the cost of shifting, and give totals enough
    // bytes in flight.
    const int widest =
        stores.empty() || mode == Mode::shifted ? std::min(tuning.group, tuning.tile_width * tuning.square / 8) : 1;
    tuning.group = std::max(widest, tuning.square);
    // Bytes fill a tile with few squares, and a 1080p image has about one tile for each multiprocessor.
    tuning.threads = cost.transposed_bytes == 1 && cost.accumulators == 0 && cost.arithmetic <= 16 ? 512 : 256;
    return unrolled(tuning, 4);
}

int bytes_to_stage(const ir::Stage& stage, std::span<const ir::Store> stores, const Tuning& tuning, int room) {
    int widest = 0;
    for (const ir::Store& store : stores) {
        const ir::Access& output = stage.outputs[store.output];
        const gpu::GroupLayout layout = group_layout(output, tuning.group);
        const auto slot = static_cast<int>(round_up(layout.bytes, 16));
        const bool may_be_unaligned =
            tuning.mode == Mode::shifted && layout.chunk > size_of(output.dtype) && layout.bytes > 4;
        if (output.pattern == Pattern::row && layout.chunked() && layout.dense && slot * tuning.threads <= room &&
            (may_be_unaligned || layout.scatters())) {
            widest = std::max(widest, slot);
        }
    }
    return widest;
}

}  // namespace pixfuse::cuda
