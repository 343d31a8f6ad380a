#include "cuda/tuning.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "core/divide.hpp"

namespace pixfuse::cuda {

namespace {

using ir::Pattern;
using ir::Sweep;

/// Of a thread, to stay clear of spills; and of unrolled code, to keep NVRTC quick.
constexpr int max_group_bytes = 192;
constexpr int max_unrolled_cost = 1536;

/// Of a block's tiles, so that several blocks fit a multiprocessor.
constexpr int max_tile_bytes = 24 * 1024;

/// Of a block's staged stores and its tables, which with tiles and totals must fit the 64 KB that every GPU has.
constexpr int max_staged_bytes = 28 * 1024;

/// The largest power of two from 1 to `most` that is no more than `budget / each`.
int fit(int budget, int each, int most) { return power_of_two_within(budget / std::max(each, 1), 1, most); }

/// What every kernel's shape is worked out from.
struct Work {
    const ir::Stage& stage;
    Variant variant;
    Traffic traffic = traffic_of(stage);
    int cost = cost_of(stage);
    int totals = total_bytes(stage);

    /// Groups of 16 bytes, as far as registers and the time to compile allow.
    [[nodiscard]] Tuning in_groups() const {
        Tuning tuning;
        tuning.mode = variant == Variant::aligned && !stage.has_regions ? "aligned" : "shifted";
        if (variant == Variant::narrow && stage.sweep != Sweep::rows) {
            tuning.mode = "samples";
        } else if (traffic.has_groups) {
            // Each sink has work to do for each group, which a few pixels of many channels would not repay.
            const int for_sinks =
                stage.sinks.size() > 1 && stage.sweep <= Sweep::rows ? fit(80, traffic.held_bytes, 16) : 1;
            const int wanted = std::max(
                {traffic.vector_pixels, traffic.word_pixels, std::min(for_sinks, 16 / narrowest_sink_bytes(stage))});
            tuning.group = std::min({fit(max_group_bytes, traffic.held_bytes, wanted), fit(max_unrolled_cost, cost, 16),
                                     fit(has_narrow_sinks(stage) ? 8192 : 2048, totals, 16)});
        }
        return tuning;
    }

    [[nodiscard]] Tuning unrolled(Tuning tuning, int most, int bytes_in_flight = 128) const {
        // Shifted loads, places and moments hold more registers, which fewer threads then have room for.
        const auto holds_more = [](const ir::Sink& sink) { return sink.kind >= ir::SinkKind::first_min; };
        if (tuning.mode == "shifted" || std::ranges::any_of(stage.sinks, holds_more)) {
            most = std::min(most, 4);
        }
        bytes_in_flight = std::min(bytes_in_flight, tuning.mode == "shifted" ? 64 : 128);
        tuning.unroll = std::min(fit(bytes_in_flight, traffic.loaded_bytes * tuning.group, most),
                                 fit(1024, cost * tuning.group, most));
        tuning.has_head = tuning.mode == "shifted" && !stage.stores.empty() && tuning.tile_across == 0;
        tuning.downwards = traffic.transposed_bytes != 0 && (stage.has_regions || stage.sweep == Sweep::columns);
        tuning.overlaps =
            tuning.mode == "shifted" && stage.stores.empty() && tuning.tile_across == 0 && tuning.group > 1;
        tuning.staged_bytes =
            bytes_to_stage(stage, tuning, max_staged_bytes - 2048 * static_cast<int>(stage.tables.size()));
        return tuning;
    }
};

/// Many small blocks, each with one step to take, beat a few that loop: 1,470 us against 2,400 for a 16384^2
/// `rect_std`.
Tuning tune_stores(const Work& work) {
    Tuning tuning = work.in_groups();
    tuning.threads = 128;
    // Whole words gain nothing from shifting: lanes that take one each are coalesced at any alignment.
    if (work.variant == Variant::shifted && work.traffic.all_planes_of_words) {
        tuning.mode = "spaced";
        tuning.run_of_groups = 32;
        tuning.group = std::min(fit(256, work.traffic.held_bytes, 4), fit(max_unrolled_cost, work.cost, 4));
    }
    return work.unrolled(tuning, 4, 32);
}

/// Every thread pays for merging its totals, so there are few, each with many loads in flight.
Tuning tune_totals(const Work& work) {
    Tuning tuning = work.in_groups();
    const int held = work.traffic.held_bytes * tuning.group;
    if (work.stage.sweep == Sweep::histogram) {
        // Many counters leave room for only one block, which should then be a full one.
        const bool many_bins = narrowest_sink_bytes(work.stage) > 1;
        tuning.threads = held <= 48 && work.cost <= (many_bins ? 64 : 32) ? 1024
                         : held <= 96 && work.cost <= 256                 ? 512
                                                                          : 256;
        if (tuning.threads == 1024 && work.cost > 32) {
            return work.unrolled(tuning, 2);
        }
    } else {
        const bool light = work.totals <= 160 && held <= 128 && work.cost * tuning.group <= 768;
        tuning.threads = light ? 512 : 32 * fit(16 * 1024, work.totals, 8);
    }
    return work.unrolled(tuning, 8);
}

std::optional<Tuning> tune_tiles(const Work& work) {
    const Traffic& traffic = work.traffic;
    const int squares =
        fit(max_tile_bytes, traffic.square_pixels * traffic.square_pixels * traffic.transposed_bytes, 8192);
    if (traffic.transposed_bytes == 0 || squares < 64 || work.totals > 512 || work.stage.has_regions ||
        work.stage.sweep == Sweep::rows) {
        return {};
    }
    Tuning tuning = work.in_groups();
    tuning.square = traffic.square_pixels;
    tuning.tile_down = 1 << ((std::bit_width(static_cast<unsigned>(squares)) - 1) / 2);
    tuning.tile_across = squares / tuning.tile_down;
    // Aligned stores are coalesced best by narrow groups. Wide ones share the cost of shifting, and give totals enough
    // bytes in flight.
    const int widest = work.stage.stores.empty() || work.variant == Variant::shifted
                           ? std::min(tuning.group, tuning.tile_across * tuning.square / 8)
                           : 1;
    tuning.group = std::max(widest, tuning.square);
    // Bytes fill a tile with few squares, and a 1080p image has about one tile for each multiprocessor.
    tuning.threads = traffic.transposed_bytes == 1 && work.stage.sinks.empty() && work.cost <= 16 ? 512 : 256;
    return work.unrolled(tuning, 4);
}

/// Each column of a group has its own totals, in registers and then in the shared memory that tables leave.
Tuning tune_columns(const Work& work) {
    Tuning tuning = work.in_groups();
    tuning.group = std::min(tuning.group, fit(256, work.totals, 8));
    tuning.threads =
        std::max(fit(work.stage.tables.size() < 8 ? 32 * 1024 : 16 * 1024, work.totals * tuning.group, 256), 32);
    return work.unrolled(tuning, 8, 64);
}

/// A block synchronises twice for each `unroll` rows, so it takes as many as its registers hold.
Tuning tune_integrals(const Work& work) {
    int cell_bytes = 0;
    for (const ir::Access& table : work.stage.outputs) {
        cell_bytes += sum_bytes(table.dtype) * table.channels;
    }
    const int held = work.traffic.held_bytes;
    Tuning tuning = work.in_groups();
    tuning.group = work.variant == Variant::narrow ? 1 : std::min(fit(32, held, 4), fit(96, cell_bytes, 4));
    if (cell_bytes <= 16 && held <= 2 && work.cost <= 16 && has_narrow_sinks(work.stage)) {
        const bool lightest = cell_bytes == 4 && held == 1 && work.variant == Variant::aligned;
        tuning.threads = cell_bytes <= 8 ? 1024 : 512;
        tuning.unroll = lightest ? 9 : cell_bytes == 8 ? 3 : 5;
    } else {
        tuning.threads = cell_bytes <= 96 ? 256 : 128;
        tuning.unroll = std::min(fit(64, held * tuning.group, 4), fit(64, cell_bytes, 4));
    }
    for (const ir::Access& table : work.stage.outputs) {
        tuning.staged_bytes =
            std::max(tuning.staged_bytes, tuning.group * size_of(table.dtype) * (table.packed() ? table.channels : 1));
    }
    return tuning;
}

}  // namespace

int bytes_to_stage(const ir::Stage& stage, const Tuning& tuning, int room) {
    int widest = 0;
    for (const ir::Store& store : stage.stores) {
        const ir::Access& output = stage.outputs[store.output];
        const gpu::Window window = window_of(output, tuning.group);
        const auto slot = static_cast<int>(round_up(window.bytes, 16));
        const bool may_be_unaligned =
            tuning.mode == "shifted" && window.chunk > size_of(output.dtype) && window.bytes > 4;
        if (output.pattern == Pattern::row && window.chunked() && window.dense && slot * tuning.threads <= room &&
            (may_be_unaligned || window.scatters())) {
            widest = std::max(widest, slot);
        }
    }
    return widest;
}

Tuning tune(const ir::Stage& stage, Variant variant) {
    const Work work{stage, variant};
    if (stage.sweep == Sweep::integral) {
        return tune_integrals(work);
    }
    if (stage.sweep == Sweep::columns) {
        return tune_columns(work);
    }
    if (variant == Variant::narrow) {
        return work.unrolled(work.in_groups(), 1);
    }
    if (const std::optional<Tuning> tiles = tune_tiles(work)) {
        return *tiles;
    }
    return stage.sinks.empty() ? tune_stores(work) : tune_totals(work);
}

}  // namespace pixfuse::cuda
