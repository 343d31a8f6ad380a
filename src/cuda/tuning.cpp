#include "cuda/tuning.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

namespace pixfuse::cuda {

int knob(const char* name, int value) {
    const char* text = std::getenv(name);
    return text == nullptr ? value : std::atoi(text);
}

namespace {

using ir::Pattern;
using ir::Sweep;

/// Of a thread, to stay clear of spills; and of unrolled code, to keep NVRTC quick.
constexpr int max_group_bytes = 192;
constexpr int max_unrolled_cost = 1536;

/// Of a block's tiles, so that several blocks fit a multiprocessor.
constexpr int max_tile_bytes = 24 * 1024;

struct Traffic {
    /// For each pixel.
    int loaded_bytes = 0;
    int held_bytes = 0;
    int transposed_bytes = 0;
    /// The pixels that make 16-byte accesses of the operand that needs fewest, and words of all transposed ones.
    int vector_pixels = 16;
    int square_pixels = 1;
    bool has_rows = false;
    /// Whether the samples of neighbouring lanes would fill whole words and follow each other.
    bool all_planes_of_words = true;
};

Traffic traffic_of(const ir::Stage& stage) {
    Traffic traffic;
    const auto add = [&](const ir::Access& access, bool is_load) {
        const int sample = size_of(access.dtype);
        const bool along_rows = access.pattern == Pattern::row;
        const gpu::Window window = window_of(access, 1);
        const int bytes = along_rows ? window.bytes * window.planes : std::max(sample, 4) * access.channels;
        if (access.pattern == Pattern::column && is_load) {
            traffic.transposed_bytes += std::max(window.bytes * window.planes, sample * access.channels);
            traffic.square_pixels = std::max(traffic.square_pixels, 4 / sample);
        }
        if (along_rows) {
            traffic.vector_pixels = std::min(traffic.vector_pixels, 16 / std::gcd(16, window.bytes));
            traffic.has_rows = true;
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

/// The largest power of two from 1 to `most` that is no more than `budget / each`.
int fit(int budget, int each, int most) {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(budget / std::max(each, 1), 1, most))));
}

bool fit_tile(Tuning& tuning, const Traffic& traffic) {
    const int square_bytes = traffic.square_pixels * traffic.square_pixels * traffic.transposed_bytes;
    const int squares = fit(max_tile_bytes, square_bytes, 8192);
    if (squares < 64) {
        return false;
    }
    tuning.group = traffic.square_pixels;
    tuning.tile_down = 1 << ((std::bit_width(static_cast<unsigned>(squares)) - 1) / 2);
    tuning.tile_across = squares / tuning.tile_down;
    return true;
}

}  // namespace

int total_bytes(const ir::Stage& stage) {
    int bytes = 0;
    for (const ir::Sink& sink : stage.sinks) {
        bytes += sink.kind == ir::SinkKind::moments ? 32 : 16;
    }
    return bytes;
}

Tuning tune(const ir::Stage& stage, Variant variant) {
    const Traffic traffic = traffic_of(stage);
    const int cost = cost_of(stage);
    const int totals = total_bytes(stage);
    Tuning tuning;
    const bool single_pixels = variant == Variant::narrow && stage.sweep != Sweep::rows;
    tuning.mode = single_pixels ? "samples" : variant == Variant::aligned && !stage.has_regions ? "aligned" : "shifted";
    if (!single_pixels && traffic.has_rows) {
        tuning.group = std::min({fit(max_group_bytes, traffic.held_bytes, traffic.vector_pixels),
                                 fit(max_unrolled_cost, cost, 16), fit(2048, totals, 16)});
    }
    int most_unrolled = stage.sinks.empty() ? 4 : 8;
    int bytes_in_flight = 128;
    if (stage.sweep == Sweep::integral) {
        int cell_bytes = 0;
        for (const ir::Access& table : stage.outputs) {
            cell_bytes += sum_bytes(table.dtype);
        }
        if (variant != Variant::narrow) {
            tuning.group = std::min(fit(32, traffic.held_bytes, 4), fit(64, cell_bytes, 4));
        }
        const bool light = cell_bytes <= 16 && traffic.held_bytes <= 2 && cost <= 16;
        tuning.threads = light ? knob("PX_IT", cell_bytes <= 8 ? 1024 : 512) : 256;
        tuning.unroll = light ? 5 : std::min(fit(64, traffic.held_bytes * tuning.group, 4), fit(64, cell_bytes, 4));
        tuning.unroll = knob("PX_IU", tuning.unroll);
        tuning.tile_down = knob("PX_CS", 0);
        return tuning;
    } else if (stage.sweep == Sweep::rows && variant == Variant::narrow) {
        most_unrolled = 1;
    } else if (stage.sweep == Sweep::columns) {
        tuning.group = std::min(tuning.group, fit(256, totals, 8));
        tuning.threads = std::max(fit(32 * 1024, totals * tuning.group, 256), 32);
        most_unrolled = 8;
    } else if (stage.sweep != Sweep::rows && !stage.has_regions && traffic.transposed_bytes != 0 && totals <= 512 &&
               fit_tile(tuning, traffic)) {
        tuning.threads = knob("PX_TT", 256);
        most_unrolled = 4;
    } else if (stage.sweep == Sweep::histogram) {
        most_unrolled = 4;
        tuning.threads = traffic.held_bytes * tuning.group <= 48 && cost <= 32 ? 1024 : 256;
    } else if (!stage.sinks.empty()) {
        const bool light = totals <= 160 && traffic.held_bytes * tuning.group <= 128 && cost * tuning.group <= 768;
        tuning.threads = light ? 512 : 32 * fit(16 * 1024, totals, 8);
    } else {
        tuning.threads = 128;
        bytes_in_flight = 32;
        // Whole words gain nothing from shifting: lanes that take one each are coalesced at any alignment.
        if (variant == Variant::shifted && traffic.all_planes_of_words) {
            tuning.mode = "spaced";
            tuning.run_of_groups = 32;
            tuning.group = std::min(fit(256, traffic.held_bytes, 4), fit(max_unrolled_cost, cost, 4));
        }
    }
    // Shifted loads, places and moments hold more registers, which fewer threads then have room for.
    const bool holds_more =
        std::ranges::any_of(stage.sinks, [](const ir::Sink& sink) { return sink.kind >= ir::SinkKind::first_min; });
    most_unrolled = holds_more || tuning.mode == "shifted" ? std::min(most_unrolled, 4) : most_unrolled;
    tuning.unroll = std::min(fit(bytes_in_flight, traffic.loaded_bytes * tuning.group, most_unrolled),
                             fit(1024, cost * tuning.group, most_unrolled));
    tuning.has_head = tuning.mode == "shifted" && !stage.stores.empty() && tuning.tile_across == 0;
    return tuning;
}

}  // namespace pixfuse::cuda
